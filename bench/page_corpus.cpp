#include "page_corpus.hpp"

#include "connection.hpp"
#include "failure.hpp"
#include "process.hpp"

#include <cobble/page.hpp>

#include <algorithm>
#include <random>

namespace cobble::bench {
namespace {

constexpr std::size_t text_bytes = 1040;
constexpr std::size_t stretches = 1 << 16;

/// As the elements of vectors of length 1 are.
std::vector<float> random_numbers(std::size_t dimensions) {
  std::mt19937_64 random(1);
  std::normal_distribution<float> normal(0, 1 / std::sqrt(static_cast<float>(dimensions)));
  std::vector<float> numbers(stretches + dimensions);
  std::ranges::generate(numbers, [&] { return normal(random); });
  return numbers;
}

/// Words, with a line end or a quote for JSON to escape about every 200 bytes.
std::string random_prose() {
  std::string prose(stretches + text_bytes, ' ');
  for (std::size_t index = 0; index < prose.size(); ++index) {
    const std::uint64_t draw = below(416, scramble(index));
    if (draw < 2) {
      prose[index] = draw == 0 ? '\n' : '"';
    } else if (draw >= 70) {
      prose[index] = static_cast<char>('a' + (draw % 26));
    }
  }
  return prose;
}

Dataset pages_of(std::uint64_t page_bytes, std::uint64_t total_bytes) {
  return Dataset::holding(total_bytes, {page_bytes, page_bytes});
}

}  // namespace

PageCorpus::PageCorpus(VectorType type, std::size_t dimensions, std::uint64_t total_bytes)
    : type_(type),
      dimensions_(dimensions),
      numbers_(random_numbers(dimensions)),
      prose_(random_prose()),
      dataset_(pages_of(page(0).size(), total_bytes)) {}

std::string PageCorpus::description() const {
  return std::to_string(dataset_.records()) + " pages of " + dataset_.value_bytes().text() +
         " B: " + std::to_string(passages) + " passages with " + std::to_string(dimensions_) +
         " dimensions of " + std::string(to_string(type_)) + "; top " + std::to_string(top_k);
}

std::string PageCorpus::page(std::uint64_t record) const {
  Page page;
  std::vector<float> vectors;
  for (std::size_t index = 0; index < passages; ++index) {
    const std::size_t start = below(stretches, scramble((record * passages) + index));
    page.passages.push_back({.text = std::string_view(prose_).substr(start, text_bytes)});
    vectors.insert(vectors.end(), &numbers_[start], &numbers_[start] + dimensions_);
  }
  page.embeddings = {{.vectors = vectors}};
  return encode_page(page, type_).value();
}

std::span<const float> PageCorpus::query(std::size_t number) const {
  return std::span(numbers_).subspan(number * (stretches / query_count), dimensions_);
}

void PageCorpus::fill(const Table& table) const {
  const std::uint64_t pages_a_write = 32 * mebibyte / dataset_.mean_value_bytes();
  for (std::uint64_t first = 0; first < dataset_.records(); first += pages_a_write) {
    throw_if_interrupted();
    std::vector<std::pair<Key, std::string>> pages;
    for (auto record = first; record < std::min(first + pages_a_write, dataset_.records());
         ++record) {
      pages.emplace_back(Key(record), page(record));
    }
    std::vector<Record> records(pages.size());
    std::ranges::transform(pages, records.begin(),
                           [](const auto& each) { return Record{each.first.text(), each.second}; });
    table.write(records, {.vector_type = type_}).value();
  }
}

void PageCorpus::fill(const Endpoint& redis) const {
  Connection connection(redis);
  for (std::uint64_t record = 0; record < dataset_.records(); ++record) {
    connection.call({"SET", std::string(Key(record).text()), page(record)});
  }
}

void PageCorpus::check(const Batch& batch, std::size_t index,
                       std::span<const SelectedPassage> chosen, Check depth) const {
  bool right = chosen.size() == top_k && chosen.back().text.size() == text_bytes;
  if (right && depth == Check::every_byte) {
    const std::string whole = page(batch[index].record());
    Scorer scorer = Scorer::create(query(query_number(batch))).value();
    std::vector<SelectedPassage> expected;
    choose_passages(whole, scorer, expected);
    right = std::ranges::equal(chosen, expected, [](const auto& one, const auto& other) {
      return one.index == other.index && one.score == other.score && one.text == other.text;
    });
  }
  if (!right) {
    throw Failure("wrong reply: these are not the best passages of " +
                  std::string(batch[index].text()));
  }
}

void choose_passages(std::string_view page, Scorer& scorer, std::vector<SelectedPassage>& chosen) {
  const PageView view = PageView::open(page).value();
  chosen.clear();
  for (const auto& [index, score] :
       scorer.best(view.embedding().value(), PageCorpus::top_k).value()) {
    chosen.push_back({.index = index, .score = score, .text = view[index].text});
  }
}

}  // namespace cobble::bench
