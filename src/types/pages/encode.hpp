// The one encoder of a page. A page has exactly one encoding for each vector type.
#pragma once

#include <cobble/page.hpp>

#include <string>

namespace cobble::pages {

/// Replaces `out`. It checks the embeddings and the size; the text must be UTF-8 already, and the
/// fields as `append_field` writes them.
Result<void> assemble(const Page& page, VectorType type, std::string& out);

/// The fields and the passages, as views of the same bytes.
Page without_vectors(const PageView& page);

/// Succeeds only for what `encode_page` gives.
Result<void> validate(std::string_view raw, VectorType type);

}  // namespace cobble::pages
