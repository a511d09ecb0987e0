// Ranks the vectors of a page against a query.
#include <cobble/page.hpp>
#include <cobble/select.hpp>

#include "base/bytes.hpp"
#include "base/errors.hpp"
#include "types/pages/elements.hpp"
#include "types/pages/kernels.hpp"
#include "types/pages/layout.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace cobble {
namespace {

using Score = Scorer::Score;

constexpr auto is_better = [](const Score& left, const Score& right) {
  return left.score > right.score || (left.score == right.score && left.index < right.index);
};

/// Moves the best `count` to the front, in order.
void rank(std::span<Score> scores, std::size_t count) {
  constexpr std::size_t few = 8;
  if (count > few) {
    std::ranges::partial_sort(scores, scores.first(count).end(), is_better);
    return;
  }
  // A pass for each has no branch to mispredict, and leaves the others in the order of index.
  for (; count > 0; --count, scores = scores.subspan(1)) {
    std::size_t best = 0;
    double best_score = scores[0].score;
    for (std::size_t at = 1; at < scores.size(); ++at) {
      const std::size_t wins = scores[at].score > best_score ? SIZE_MAX : 0;
      best += (at - best) & wins;
      best_score = std::max(best_score, scores[at].score);
    }
    const Score winner = scores[best];
    std::ranges::copy_backward(scores.first(best), scores.first(best + 1).end());
    scores[0] = winner;
  }
}

/// A query as one kernel takes it: multiplied by `factor`, padded, and aligned to cache lines.
template <typename Element>
class KernelQuery {
 public:
  [[nodiscard]] bool empty() const { return storage_.empty(); }
  [[nodiscard]] const Element* elements() const { return elements_; }
  [[nodiscard]] double factor() const { return factor_; }
  /// Of `elements()`.
  [[nodiscard]] double norm() const { return norm_; }

  void fill(std::span<const float> query, double factor) {
    constexpr std::size_t line = pages::vector_alignment;
    storage_.resize(round_up(query.size(), pages::query_padding) + line);
    const auto address = reinterpret_cast<std::uintptr_t>(storage_.data());
    elements_ = storage_.data() + ((round_up(address, line) - address) / sizeof(Element));
    factor_ = factor;
    using Sum = std::conditional_t<std::integral<Element>, std::int64_t, double>;
    Sum squares = 0;
    for (std::size_t index = 0; index < query.size(); ++index) {
      const double scaled = query[index] * factor;
      const auto value =
          static_cast<Sum>(std::integral<Element> ? pages::round_to_whole(scaled) : scaled);
      elements_[index] = static_cast<Element>(value);
      squares += value * value;
    }
    norm_ = std::sqrt(static_cast<double>(squares));
  }

 private:
  std::vector<Element> storage_;
  Element* elements_ = nullptr;
  double factor_ = 1;
  double norm_ = 0;
};

}  // namespace

class Scorer::Work {
 public:
  Work(std::span<const float> query, Similarity metric)
      : query_(query.begin(), query.end()), peak_(pages::peak_of(query)), metric_(metric) {}

  Result<std::span<const Score>> best(const EmbeddingView& vectors, std::size_t top_k) {
    if (vectors.dimensions() != query_.size()) {
      return fail(ErrorCode::invalid_argument,
                  "the query has {} dimensions, and embedding {} has {}", query_.size(),
                  quote(vectors.name()), vectors.dimensions());
    }
    top_k = std::min<std::size_t>(top_k, vectors.size());
    if (top_k == 0) {
      return std::span<const Score>();
    }
    multiply(vectors);
    scores_.resize(vectors.size());
    bool all_finite = true;
    for (std::uint32_t index = 0; index < vectors.size(); ++index) {
      const double score = score_of(products_[index], vectors, index);
      scores_[index].index = index;
      scores_[index].score = score;
      all_finite &= std::isfinite(score);
    }
    if (!all_finite) {
      return fail(ErrorCode::corrupt, "embedding {} holds a number that is not finite",
                  quote(vectors.name()));
    }
    rank(scores_, top_k);
    if (vectors.type() == VectorType::f32 && peak_ > 0) {
      settle_close_calls(vectors, top_k);
    }
    return std::span<const Score>(scores_).first(top_k);
  }

 private:
  /// Puts an `f16` query high in the range of a float, with room for its sums.
  static constexpr int half_query_exponent = 80;

  void multiply(const EmbeddingView& vectors) {
    const double peak = peak_ > 0 ? peak_ : 1;
    if (vectors.type() == VectorType::f32) {
      run(kernels_.f32, doubles_, 1, vectors);
    } else if (vectors.type() == VectorType::f16) {
      run(kernels_.f16, floats_, std::ldexp(1.0, half_query_exponent - std::ilogb(peak)), vectors);
    } else {
      run(kernels_.int8, integers_, INT16_MAX / peak, vectors);
    }
  }

  template <typename Element>
  void run(auto kernel, KernelQuery<Element>& query, double factor, const EmbeddingView& vectors) {
    if (query.empty()) {
      query.fill(query_, factor);
    }
    factor_ = query.factor();
    norm_ = query.norm();
    products_.resize(vectors.size());
    kernel(query.elements(), {&vectors.elements().front(), query_.size(), vectors.size()},
           products_.data());
  }

  [[nodiscard]] double score_of(double product, const EmbeddingView& vectors,
                                std::size_t index) const {
    if (metric_ == Similarity::cosine) {
      const double norms = norm_ * vectors.norm(index);
      return norms == 0 ? 0 : product / norms;
    }
    const bool quantised = vectors.type() == VectorType::int8;
    return product / factor_ * (quantised ? vectors.peak(index) / pages::peak_code : 1);
  }

  /// The kernels add in another order than a plain loop does. Where the rounding of either could
  /// decide a rank, the plain loop decides.
  void settle_close_calls(const EmbeddingView& vectors, std::size_t top_k) {
    double largest_score = 1;
    if (metric_ == Similarity::dot) {
      largest_score = 0;
      for (std::size_t index = 0; index < vectors.size(); ++index) {
        largest_score = std::max(largest_score, norm_ * vectors.norm(index));
      }
    }
    const double doubt = 4 * DBL_EPSILON * static_cast<double>(query_.size()) * largest_score;
    const auto best = std::span(scores_).first(top_k);
    const auto rivals = std::ranges::partition(
        std::span(scores_).subspan(top_k),
        [least = best.back().score - doubt](const Score& other) { return other.score >= least; });
    const std::span contenders(best.begin(), rivals.begin());
    const auto is_close = [doubt](const Score& left, const Score& right) {
      return left.score - right.score <= doubt;
    };
    if (contenders.size() == top_k && std::ranges::adjacent_find(best, is_close) == best.end()) {
      return;
    }
    for (Score& contender : contenders) {
      const std::size_t first = contender.index * query_.size();
      double product = 0;
      for (std::size_t at = 0; at < query_.size(); ++at) {
        product += doubles_.elements()[at] * pages::load<float>(vectors.elements(), first + at);
      }
      contender.score = score_of(product, vectors, contender.index);
    }
    std::ranges::sort(contenders, is_better);
  }

  const pages::Kernels& kernels_ = *pages::usable_kernels()[0];
  std::vector<float> query_;
  float peak_;
  Similarity metric_;
  KernelQuery<double> doubles_;
  KernelQuery<float> floats_;
  KernelQuery<std::int16_t> integers_;
  // Of the form of the query that gave `products_`:
  double factor_ = 1;
  double norm_ = 0;
  std::vector<double> products_;
  std::vector<Score> scores_;
};

Result<Scorer> Scorer::create(std::span<const float> query, Similarity metric) {
  if (const auto valid = pages::check_vector(query, VectorType::f32); !valid) {
    return fail(ErrorCode::invalid_argument, "the query: {}", valid.error().message);
  }
  return Scorer(std::make_unique<Work>(query, metric));
}

Scorer::Scorer(std::unique_ptr<Work> work) : work_(std::move(work)) {}
Scorer::Scorer(Scorer&&) noexcept = default;
Scorer& Scorer::operator=(Scorer&&) noexcept = default;
Scorer::~Scorer() = default;

Result<std::span<const Score>> Scorer::best(const EmbeddingView& vectors, std::uint32_t top_k) {
  return work_->best(vectors, top_k);
}

}  // namespace cobble
