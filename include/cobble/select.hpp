// Choosing the passages of pages that best match a query vector (docs/pages.md).
#pragma once

#include <cobble/query.hpp>
#include <cobble/result.hpp>
#include <cobble/values.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace cobble {

class EmbeddingView;

/// With `cosine`, a vector of zeros scores 0.
enum class Similarity : std::uint8_t { cosine, dot };

struct SelectOptions {
  std::span<const float> vector{};
  /// The most passages of each page.
  std::uint32_t top_k = 3;
  Similarity metric = Similarity::cosine;
  /// May be empty unless the table has several.
  std::string_view embedding{};
  /// A budget of text for all pages together. Passages are taken best first until one does not
  /// fit. One that is larger than the whole budget is passed over.
  std::optional<std::uint64_t> max_bytes{};
  /// Also return the other fields of each page and of its chosen passages.
  bool fields = false;
  ReadOptions read{};
};

struct SelectedPassage {
  std::uint32_t index = 0;  ///< Its place in the page.
  double score = 0;
  std::string_view text{};
  std::string_view fields{};  ///< A JSON object, or empty.
};

enum class PageStatus : std::uint8_t {
  found,
  missing,
  unavailable,   ///< Only in a partial read.
  no_embedding,  ///< The page has passages, but not the embedding that was asked for.
};

struct SelectedPage {
  PageStatus status = PageStatus::missing;
  std::vector<SelectedPassage> passages{};  ///< Best first, and equal scores by index.
  std::string_view fields{};                ///< A JSON object, or empty.
};

/// One result for each key asked, in order, all from one version of a table.
/// It owns what their views point to.
class Selection {
 public:
  /// From the raw results of a select.
  static Result<Selection> decode(Values results);

  [[nodiscard]] std::size_t size() const { return pages_.size(); }
  const SelectedPage& operator[](std::size_t index) const { return pages_[index]; }
  [[nodiscard]] auto begin() const { return pages_.begin(); }
  [[nodiscard]] auto end() const { return pages_.end(); }
  [[nodiscard]] std::uint64_t version() const { return results_.version(); }

 private:
  Values results_;
  std::vector<SelectedPage> pages_;
};

/// Called as a `ReadCallback` is.
using SelectCallback = std::function<void(Result<Selection>)>;

/// The scoring of `Table::select`, for pages that a program already holds. Not thread-safe.
class Scorer {
 public:
  struct Score {
    std::uint32_t index = 0;
    double score = 0;
  };

  /// Copies `query`.
  static Result<Scorer> create(std::span<const float> query,
                               Similarity metric = Similarity::cosine);
  Scorer(Scorer&&) noexcept;
  Scorer& operator=(Scorer&&) noexcept;
  ~Scorer();

  /// Best first, and equal scores by index. Valid until the next call.
  Result<std::span<const Score>> best(const EmbeddingView& vectors, std::uint32_t top_k);

 private:
  class Work;
  explicit Scorer(std::unique_ptr<Work> work);

  std::unique_ptr<Work> work_;
};

}  // namespace cobble
