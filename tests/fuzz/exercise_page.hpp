// Does to any bytes all that the store does to a page. The seeded test and the fuzzer share it.
#pragma once

#include <cobble/page.hpp>
#include <cobble/select.hpp>

#include "types/pages/encode.hpp"

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

namespace cobble::test {

enum class PageVerdict : std::uint8_t { refused, opened, valid, promise_broken };

inline bool lies_within(std::string_view part, std::string_view whole) {
  return part.empty() || (part.begin() >= whole.begin() && part.end() <= whole.end());
}

inline PageVerdict exercise_page(std::string_view bytes) {
  const auto page = PageView::open(bytes);
  if (!page) {
    return PageVerdict::refused;
  }
  const bool valid = pages::validate(bytes, page->vector_type()).ok();
  bool sound = lies_within(page->fields(), bytes);
  for (std::size_t index = 0; index < page->size(); ++index) {
    const Passage passage = (*page)[index];
    sound = sound && lies_within(passage.text, bytes) && lies_within(passage.fields, bytes);
  }
  for (const EmbeddingView& embedding : page->embeddings()) {
    sound = sound && lies_within(embedding.elements(), bytes);
    const std::vector<float> query(embedding.dimensions(), 0.5F);
    for (const Similarity metric : {Similarity::cosine, Similarity::dot}) {
      const bool scored = Scorer::create(query, metric)->best(embedding, 2).ok();
      sound = sound && (scored || !valid);
    }
  }
  const auto again = page_from_json(page->to_json(), page->vector_type());
  if (!sound || (valid && (!again || *again != bytes))) {
    return PageVerdict::promise_broken;
  }
  return valid ? PageVerdict::valid : PageVerdict::opened;
}

}  // namespace cobble::test
