#include "wire/select_fields.hpp"

#include <cobble/page.hpp>

#include "base/names.hpp"
#include "base/text.hpp"
#include "types/pages/operations.hpp"

namespace cobble::protocol {
namespace {

constexpr auto metric_names = std::to_array<Named<Similarity>>({
    {Similarity::cosine, "cosine"},
    {Similarity::dot, "dot"},
});

}  // namespace

std::vector<Field> SelectFields::fields() {
  return {
      Field{"vector",
            [this](JsonReader& json) -> Result<void> {
              COBBLE_TRY(claim_vector());
              return json.floats(vector_, max_dimensions);
            }},
      Field{"vector_base64", [this](JsonReader& json) { return read_base64(json); }},
      field("top_k", top_k_),
      field("metric", metric_),
      field("embedding", embedding_),
      field("max_bytes", max_bytes_),
      field("fields", with_fields_),
  };
}

Result<void> SelectFields::claim_vector() {
  if (std::exchange(has_vector_, true)) {
    return fail(ErrorCode::invalid_argument, R"(give "vector" or "vector_base64", not both)");
  }
  return {};
}

Result<void> SelectFields::read_base64(JsonReader& json) {
  COBBLE_TRY(claim_vector());
  std::string unescaped;
  COBBLE_ASSIGN(const std::string_view text, json.string(unescaped));
  if (text.size() > (max_dimensions * sizeof(float) + 2) / 3 * 4) {
    return fail(ErrorCode::too_large, "it holds too many numbers; the limit is {}", max_dimensions);
  }
  COBBLE_ASSIGN(const std::string bytes, from_base64(text));
  if (bytes.size() % sizeof(float) != 0) {
    return fail(ErrorCode::invalid_argument, "it holds {} bytes, and a little-endian f32 takes 4",
                bytes.size());
  }
  vector_.resize(bytes.size() / sizeof(float));
  bytes.copy(reinterpret_cast<char*>(vector_.data()), bytes.size());
  return {};
}

Result<std::string> SelectFields::operation() const {
  if (!has_vector_) {
    return fail(ErrorCode::invalid_argument, R"(a select needs "vector" or "vector_base64")");
  }
  SelectOptions options{.vector = vector_, .max_bytes = max_bytes_, .fields = with_fields_};
  options.top_k = top_k_.value_or(options.top_k);
  if (metric_) {
    COBBLE_ASSIGN(options.metric, parse_name(metric_names, *metric_, "metric"));
  }
  if (embedding_) {
    options.embedding = *embedding_;
  }
  return pages::select_operation(options);
}

}  // namespace cobble::protocol
