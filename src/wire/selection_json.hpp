// The part of /select's reply that tells of one page.
#pragma once

#include <string>
#include <string_view>

namespace cobble::protocol {

/// Appends the members that follow "key", each after a comma. `raw` is the page's result.
void append_selected_page(std::string& out, std::string_view raw);

}  // namespace cobble::protocol
