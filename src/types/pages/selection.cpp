#include "types/pages/selection.hpp"

#include "base/bytes.hpp"
#include "base/errors.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace cobble {
namespace pages {
namespace {

/// What a result and a passage take besides their strings.
constexpr std::size_t result_bytes = 9;
constexpr std::size_t passage_bytes = 20;

void put_string(std::string& out, std::string_view text) {
  put_fixed(out, static_cast<std::uint32_t>(text.size()));
  out += text;
}

std::string_view read_string(ByteReader& in) { return in.bytes(in.fixed<std::uint32_t>()); }

void append_result(std::string& out, const SelectedPage& result) {
  put_fixed<std::uint8_t>(out, result.status == PageStatus::no_embedding ? 1 : 0);
  put_string(out, result.fields);
  put_fixed(out, static_cast<std::uint32_t>(result.passages.size()));
  for (const SelectedPassage& passage : result.passages) {
    put_fixed(out, passage.index);
    put_fixed(out, std::bit_cast<std::uint64_t>(passage.score));
    put_string(out, passage.text);
    put_string(out, passage.fields);
  }
}

Error malformed() { return fail(ErrorCode::corrupt, "the result of a select is malformed"); }

}  // namespace

Values in_place_of(const Values& values, std::span<const std::string_view> results,
                   std::shared_ptr<const void> owner) {
  std::vector<Values::Slot> slots(values.size());
  for (std::size_t index = 0; index < slots.size(); ++index) {
    slots[index] = {.bytes = results[index], .status = values.status(index)};
  }
  return Values({.slots = std::move(slots),
                 .owner = std::move(owner),
                 .version = values.version(),
                 .type = values.type(),
                 .keys = values.keys()});
}

Values encode_results(std::span<const SelectedPage> results, const Values& values) {
  std::size_t bytes = 0;
  for (const SelectedPage& result : results) {
    bytes += result_bytes + result.fields.size();
    for (const SelectedPassage& passage : result.passages) {
      bytes += passage_bytes + passage.text.size() + passage.fields.size();
    }
  }
  const auto out = std::make_shared<std::string>();
  out->reserve(bytes);  // So that it never moves under the views.
  std::vector<std::string_view> encoded(results.size());
  for (std::size_t index = 0; index < results.size(); ++index) {
    if (values.status(index) == ValueStatus::found) {
      const std::size_t start = out->size();
      append_result(*out, results[index]);
      encoded[index] = std::string_view(*out).substr(start);
    }
  }
  return in_place_of(values, encoded, out);
}

Result<SelectedPage> decode_result(std::string_view raw) {
  ByteReader in(raw);
  SelectedPage result;
  result.status = in.fixed<std::uint8_t>() == 0 ? PageStatus::found : PageStatus::no_embedding;
  result.fields = read_string(in);
  const auto count = in.fixed<std::uint32_t>();
  if (count > in.rest().size() / passage_bytes) {
    return malformed();
  }
  result.passages.resize(count);
  for (SelectedPassage& passage : result.passages) {
    passage = {.index = in.fixed<std::uint32_t>(),
               .score = std::bit_cast<double>(in.fixed<std::uint64_t>()),
               .text = read_string(in),
               .fields = read_string(in)};
    if (!std::isfinite(passage.score)) {
      return malformed();
    }
  }
  return in.finished() ? Result<SelectedPage>(std::move(result)) : malformed();
}

Result<std::vector<SelectedPage>> decode_results(const Values& results) {
  std::vector<SelectedPage> decoded(results.size());
  for (std::size_t index = 0; index < results.size(); ++index) {
    if (const auto raw = results[index]) {
      COBBLE_ASSIGN(decoded[index], decode_result(*raw));
    } else if (results.status(index) == ValueStatus::unavailable) {
      decoded[index].status = PageStatus::unavailable;
    }
  }
  return decoded;
}

void spend_budget(std::span<SelectedPage> results, std::uint64_t max_bytes) {
  struct Bid {
    double score;
    std::size_t bytes;
    SelectedPage* page;
  };
  std::vector<Bid> bids;
  for (SelectedPage& page : results) {
    std::erase_if(page.passages, [max_bytes](const SelectedPassage& each) {
      return each.text.size() > max_bytes;
    });
    for (const SelectedPassage& passage : page.passages) {
      bids.push_back({passage.score, passage.text.size(), &page});
    }
  }
  std::ranges::stable_sort(bids, std::greater(), &Bid::score);
  auto bid = bids.begin();
  for (; bid != bids.end() && bid->bytes <= max_bytes; ++bid) {
    max_bytes -= bid->bytes;
  }
  for (; bid != bids.end(); ++bid) {
    bid->page->passages.pop_back();  // What a page loses is always its worst.
  }
}

}  // namespace pages

Result<Selection> Selection::decode(Values results) {
  Selection selection;
  COBBLE_ASSIGN(selection.pages_, pages::decode_results(results));
  selection.results_ = std::move(results);
  return selection;
}

}  // namespace cobble
