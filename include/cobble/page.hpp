// The values of a `pages` table: passages of text, and their vectors (docs/pages.md).
#pragma once

#include <cobble/result.hpp>
#include <cobble/table_options.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cobble {

/// The embedding that JSON calls "vector".
inline constexpr std::string_view default_embedding = "default";

inline constexpr std::size_t max_dimensions = 65'536;
/// Of one page, and of one table.
inline constexpr std::size_t max_embeddings = 64;
inline constexpr std::size_t max_embedding_name_bytes = 255;

struct Passage {
  std::string_view text{};    ///< UTF-8.
  std::string_view fields{};  ///< Its other fields as a JSON object, or empty.
};

struct Embedding {
  std::string_view name = default_embedding;
  /// One vector for each passage, back to back.
  std::span<const float> vectors{};
};

/// A page to be encoded. It owns none of its text and vectors.
struct Page {
  std::string_view fields{};  ///< Such as {"url":"...","title":"..."}, or empty.
  std::vector<Passage> passages{};
  std::vector<Embedding> embeddings{};
  /// Its JSON has the default embedding inside "vectors", and not as "vector".
  bool names_default = false;
};

/// Both give a value for `Table::write`. `type` must be the table's.
Result<std::string> encode_page(const Page& page, VectorType type = VectorType::f32);
Result<std::string> page_from_json(std::string_view json, VectorType type = VectorType::f32);

/// One model's vectors in a page. Each `passage` must be below `size()`.
class EmbeddingView {
 public:
  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] VectorType type() const { return type_; }
  [[nodiscard]] std::uint32_t dimensions() const { return dimensions_; }
  [[nodiscard]] std::uint32_t size() const { return size_; }

  /// Every vector as it is stored, back to back. They begin a multiple of 64 bytes into the page.
  [[nodiscard]] std::string_view elements() const { return elements_; }
  /// The Euclidean length of a vector's stored elements.
  [[nodiscard]] double norm(std::size_t passage) const;
  /// For `int8`, the value that the element 127 stands for.
  [[nodiscard]] float peak(std::size_t passage) const;
  /// Appends a vector's values.
  void append_to(std::vector<float>& values, std::size_t passage) const;

 private:
  friend class PageView;

  std::string_view name_;
  VectorType type_ = VectorType::f32;
  std::uint32_t dimensions_ = 0;
  std::uint32_t size_ = 0;
  std::string_view measures_;  // The norms, and then any peaks.
  std::string_view elements_;
};

/// Reads an encoded page in place. Like a `string_view`, it and all that it returns are valid only
/// while those bytes are: keep the `Values` that hold them.
class PageView {
 public:
  /// Checks the structure, so that no access can leave `bytes`, which need not be aligned.
  static Result<PageView> open(std::string_view bytes);

  /// The number of passages.
  [[nodiscard]] std::uint32_t size() const { return size_; }
  /// `index` must be below `size()`.
  Passage operator[](std::size_t index) const;
  /// The page's other fields as a JSON object, or empty.
  [[nodiscard]] std::string_view fields() const { return string(0); }

  [[nodiscard]] VectorType vector_type() const { return type_; }
  [[nodiscard]] bool names_default() const { return names_default_; }
  [[nodiscard]] std::vector<EmbeddingView> embeddings() const;
  [[nodiscard]] std::optional<EmbeddingView> embedding(
      std::string_view name = default_embedding) const;

  [[nodiscard]] std::string to_json() const;

 private:
  PageView() = default;
  [[nodiscard]] std::string_view string(std::size_t number) const;
  /// Stops once `visit` returns true. Returns where in the page the last one visited ends.
  std::uint64_t each_embedding(const auto& visit) const;

  std::string_view bytes_;
  VectorType type_ = VectorType::f32;
  bool names_default_ = false;
  std::uint32_t size_ = 0;
  std::string_view descriptors_;
  std::string_view string_ends_;
  std::string_view strings_;
};

}  // namespace cobble
