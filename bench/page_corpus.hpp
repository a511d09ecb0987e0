// Pages of passages and vectors. Each follows from its record's number alone.
#pragma once

#include "protocol.hpp"

#include <cobble/select.hpp>
#include <cobble/table.hpp>

#include <span>
#include <string>
#include <vector>

namespace cobble::bench {

/// Each page has 24 passages of about 1 KB of prose.
class PageCorpus {
 public:
  static constexpr std::uint32_t passages = 24;
  static constexpr std::uint32_t top_k = 3;
  static constexpr std::size_t query_count = 16;

  PageCorpus(VectorType type, std::size_t dimensions, std::uint64_t total_bytes);

  /// Only its keys and sizes are those of the pages.
  [[nodiscard]] const Dataset& dataset() const { return dataset_; }
  [[nodiscard]] std::string description() const;
  [[nodiscard]] std::string page(std::uint64_t record) const;
  [[nodiscard]] std::span<const float> query(std::size_t number) const;
  [[nodiscard]] static std::size_t query_number(const Batch& batch) {
    return batch.front().record() % query_count;
  }

  void fill(const Table& table) const;
  void fill(const Endpoint& redis) const;

  /// Throws unless `chosen` has `top_k` passages and, with `Check::every_byte`, the right ones.
  void check(const Batch& batch, std::size_t index, std::span<const SelectedPassage> chosen,
             Check depth) const;

 private:
  VectorType type_;
  std::size_t dimensions_;
  // Each vector and each text is a stretch of these.
  std::vector<float> numbers_;
  std::string prose_;
  Dataset dataset_;
};

/// What a client does that has fetched a whole page. It copies nothing.
void choose_passages(std::string_view page, Scorer& scorer, std::vector<SelectedPassage>& chosen);

}  // namespace cobble::bench
