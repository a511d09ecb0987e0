// The results of a select: their encoding (docs/pages.md), and the budget over them.
#pragma once

#include <cobble/select.hpp>
#include <cobble/values.hpp>

#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace cobble::pages {

/// `values`, with `results[i]` for each value i that was found. `owner` keeps those alive.
Values in_place_of(const Values& values, std::span<const std::string_view> results,
                   std::shared_ptr<const void> owner);

/// Copies the results, one for each of `values`, so that the pages need not stay in memory.
Values encode_results(std::span<const SelectedPage> results, const Values& values);
/// Both give views of their argument.
Result<SelectedPage> decode_result(std::string_view raw);
Result<std::vector<SelectedPage>> decode_results(const Values& results);

/// Keeps the passages that `SelectOptions::max_bytes` pays for.
void spend_budget(std::span<SelectedPage> results, std::uint64_t max_bytes);

}  // namespace cobble::pages
