#include "types/pages/operations.hpp"

#include <cobble/page.hpp>

#include "base/bytes.hpp"
#include "base/errors.hpp"
#include "types/embeddings.hpp"
#include "types/pages/elements.hpp"
#include "types/pages/encode.hpp"
#include "types/pages/kernels.hpp"
#include "types/pages/selection.hpp"

#include <algorithm>

namespace cobble::pages {
namespace {

/// A select is this letter, a u64 budget, a u32 top_k, a u8 metric, a u8 for `fields`, the
/// embedding's name with its size, and the query's floats.
constexpr char select_letter = 's';
constexpr std::uint64_t no_budget = UINT64_MAX;

std::uint64_t budget_of(std::string_view operation) {
  return is_select(operation) ? ByteReader(operation.substr(1)).fixed<std::uint64_t>() : no_budget;
}

/// The result views `operation` and `query`.
Result<SelectOptions> decode_select(std::string_view operation, std::vector<float>& query) {
  ByteReader in(operation.substr(1));
  SelectOptions options;
  options.max_bytes = in.fixed<std::uint64_t>();
  options.top_k = in.fixed<std::uint32_t>();
  options.metric = Similarity{in.fixed<std::uint8_t>()};
  options.fields = in.fixed<std::uint8_t>() != 0;
  options.embedding = in.sized();
  const std::size_t dimensions = in.rest().size() / sizeof(float);
  if (!is_select(operation) || !in.ok() || options.metric > Similarity::dot ||
      in.rest().size() % sizeof(float) != 0 || !check_dimensions(dimensions)) {
    return fail(ErrorCode::invalid_argument, "a pages table has no such operation");
  }
  query.resize(dimensions);
  std::memcpy(query.data(), in.rest().data(), in.rest().size());
  options.vector = query;
  return options;
}

/// The name of the embedding that a select means.
Result<std::string_view> choose_embedding(const SelectOptions& options, const Embeddings& known) {
  if (known.empty() && options.embedding.empty()) {
    return default_embedding;
  }
  if (known.size() > 1 && options.embedding.empty()) {
    return fail(ErrorCode::invalid_argument,
                R"(the table has several embeddings; set "embedding" to one of {})",
                describe_embeddings(known));
  }
  const auto found = options.embedding.empty() ? known.begin() : known.find(options.embedding);
  if (found == known.end()) {
    return fail(ErrorCode::invalid_argument, "unknown embedding {}; the table has {}",
                quote(options.embedding), describe_embeddings(known));
  }
  if (found->second != options.vector.size()) {
    return fail(ErrorCode::invalid_argument, "the query has {} dimensions, and embedding {} has {}",
                options.vector.size(), quote(found->first), found->second);
  }
  return std::string_view(found->first);
}

Result<PageView> open_stored(std::string_view raw) {
  auto page = PageView::open(raw);
  return page ? page : fail(ErrorCode::corrupt, "a stored page: {}", page.error().message);
}

/// The pages lie far apart in memory, where the processor cannot foresee the next read.
void prefetch(std::string_view bytes, std::size_t most) {
  for (std::size_t at = 0; at < std::min(bytes.size(), most); at += 64) {
    __builtin_prefetch(bytes.data() + at);
  }
}

Result<SelectedPage> select_in_page(const PageView& page, std::string_view embedding,
                                    const SelectOptions& options, Scorer& scorer) {
  SelectedPage result{.status = PageStatus::found, .fields = options.fields ? page.fields() : ""};
  const auto vectors = page.embedding(embedding);
  // Other dimensions than the table's are those of a model that a replace has put aside.
  if (!vectors || vectors->dimensions() != options.vector.size()) {
    result.status = page.size() == 0 ? PageStatus::found : PageStatus::no_embedding;
    return result;
  }
  COBBLE_ASSIGN(const auto best, scorer.best(*vectors, options.top_k));
  result.passages.reserve(best.size());
  for (const auto& [index, score] : best) {
    const Passage passage = page[index];
    result.passages.push_back({index, score, passage.text, options.fields ? passage.fields : ""});
    prefetch(passage.text, 2 * kibibyte);
  }
  return result;
}

Result<Values> select(const SelectOptions& options, const Values& values,
                      const TableOptions& table) {
  constexpr std::size_t usual_head_bytes = 512;
  if (!values.empty()) {
    prefetch(values[0].value_or(""), usual_head_bytes + prefetch_bytes);
  }
  COBBLE_ASSIGN(Scorer scorer, Scorer::create(options.vector, options.metric));
  COBBLE_ASSIGN(const std::string_view embedding, choose_embedding(options, table.embeddings));
  std::vector<SelectedPage> results(values.size());
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (index + 1 < values.size()) {
      prefetch(values[index + 1].value_or(""), usual_head_bytes + prefetch_bytes);
    }
    if (const auto raw = values[index]) {
      COBBLE_ASSIGN(const PageView page, open_stored(*raw));
      COBBLE_ASSIGN(results[index], select_in_page(page, embedding, options, scorer));
    }
  }
  if (options.max_bytes != no_budget) {
    spend_budget(results, *options.max_bytes);
  }
  return encode_results(results, values);
}

Result<Values> drop_vectors(const Values& values) {
  const auto kept = std::make_shared<std::vector<std::string>>(values.size());
  std::vector<std::string_view> results(values.size());
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (const auto raw = values[index]) {
      COBBLE_ASSIGN(const PageView page, open_stored(*raw));
      COBBLE_TRY(assemble(without_vectors(page), page.vector_type(), (*kept)[index]));
      results[index] = (*kept)[index];
    }
  }
  return in_place_of(values, results, kept);
}

}  // namespace

Result<std::string> select_operation(const SelectOptions& options) {
  if (options.top_k == 0) {
    return fail(ErrorCode::invalid_argument, "top_k must be at least 1");
  }
  if (const auto allowed = check_dimensions(options.vector.size()); !allowed) {
    return fail(ErrorCode::invalid_argument, "the query: {}", allowed.error().message);
  }
  std::string out(1, select_letter);
  put_fixed(out, options.max_bytes.value_or(no_budget));
  put_fixed(out, options.top_k);
  put_fixed(out, static_cast<std::uint8_t>(options.metric));
  put_fixed<std::uint8_t>(out, options.fields ? 1 : 0);
  put_sized(out, options.embedding);
  out.append(reinterpret_cast<const char*>(options.vector.data()), options.vector.size_bytes());
  return out;
}

bool is_select(std::string_view operation) { return operation.starts_with(select_letter); }

Result<Values> evaluate(std::string_view operation, const Values& values,
                        const TableOptions& table) {
  if (operation == without_vectors_operation) {
    return drop_vectors(values);
  }
  std::vector<float> query;
  COBBLE_ASSIGN(const SelectOptions options, decode_select(operation, query));
  return select(options, values, table);
}

std::string spread_operation(std::string_view operation) {
  std::string part(operation);
  if (budget_of(operation) != no_budget) {
    part.replace(1, sizeof no_budget, sizeof no_budget, '\xff');
  }
  return part;
}

Result<Values> finish_spread(std::string_view operation, Values joined) {
  if (budget_of(operation) == no_budget) {
    return joined;
  }
  COBBLE_ASSIGN(std::vector<SelectedPage> results, decode_results(joined));
  spend_budget(results, budget_of(operation));
  return encode_results(results, joined);
}

}  // namespace cobble::pages
