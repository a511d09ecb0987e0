#include "types/pages/encode.hpp"

#include "base/bytes.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "types/pages/elements.hpp"
#include "types/pages/layout.hpp"
#include "types/pages/page_json.hpp"
#include "types/table_rules.hpp"

#include <algorithm>
#include <ranges>

namespace cobble {
namespace pages {
namespace {

Result<void> check_embeddings(std::span<const Embedding> embeddings, std::size_t passages) {
  if (embeddings.size() > max_embeddings) {
    return fail(ErrorCode::too_large, "the page has {} embeddings; the limit is {}",
                embeddings.size(), max_embeddings);
  }
  for (const Embedding& embedding : embeddings) {
    COBBLE_TRY(check_embedding_name(embedding.name));
    if (std::ranges::count(embeddings, embedding.name, &Embedding::name) > 1) {
      return fail(ErrorCode::invalid_value, "embedding {} is given twice", quote(embedding.name));
    }
    const std::size_t count = embedding.vectors.size();
    if (passages == 0 ? count > 0 : count == 0 || count % passages != 0) {
      return fail(ErrorCode::invalid_value,
                  "embedding {} has {} numbers, which make no equal vectors for {} passages",
                  quote(embedding.name), count, passages);
    }
  }
  return {};
}

void each_string(const Page& page, const auto& visit) {
  visit(page.fields);
  for (const Passage& passage : page.passages) {
    visit(passage.text);
    visit(passage.fields);
  }
}

Result<void> append_vectors(std::string& out, const Embedding& embedding, std::size_t count,
                            VectorType type) {
  const std::size_t dimensions = embedding.vectors.size() / count;
  const std::size_t vector_bytes = dimensions * element_bytes(type);
  const std::size_t norms = out.size();
  const std::size_t peaks = norms + (count * sizeof(double));
  const std::size_t elements = round_up(norms + (count * measure_bytes(type)), vector_alignment);
  out.resize(elements + (count * vector_bytes));
  for (std::size_t index = 0; index < count; ++index) {
    const auto values = embedding.vectors.subspan(index * dimensions, dimensions);
    if (const auto held = check_vector(values, type); !held) {
      return held.error().within(
          fmt::format("passage {}: embedding {}", index, quote(embedding.name)));
    }
    const Measures measures = store_vector(values, type, &out[elements + (index * vector_bytes)]);
    store(&out[norms], index, measures.norm);
    if (type == VectorType::int8) {
      store(&out[peaks], index, measures.peak);
    }
  }
  return {};
}

Result<Passage> checked(const Passage& passage, std::string& fields) {
  if (const std::size_t valid = valid_utf8_prefix(passage.text); valid != passage.text.size()) {
    return fail(ErrorCode::invalid_value, "the text is not UTF-8 at offset {}", valid);
  }
  COBBLE_ASSIGN(fields, canonical_fields(passage.fields, FieldsOf::passage));
  return Passage{.text = passage.text, .fields = fields};
}

}  // namespace

Result<void> assemble(const Page& page, VectorType type, std::string& out) {
  const std::size_t count = page.passages.size();
  COBBLE_TRY(check_embeddings(page.embeddings, count));
  const auto embeddings = count == 0 ? std::span<const Embedding>() : std::span(page.embeddings);
  std::uint64_t least_bytes = 0;
  each_string(page, [&](std::string_view text) { least_bytes += text.size() + 4; });
  for (const Embedding& embedding : embeddings) {
    least_bytes += (embedding.vectors.size() * element_bytes(type)) + (count * measure_bytes(type));
  }
  COBBLE_TRY(check_value_size(least_bytes));
  out.reserve(least_bytes + ((embeddings.size() + 1) * 2 * vector_alignment));

  const bool names_default =
      page.names_default && std::ranges::contains(embeddings, default_embedding, &Embedding::name);
  out = magic;
  put_fixed(out, format_version);
  put_fixed(out, static_cast<std::uint8_t>(type));
  put_fixed<std::uint8_t>(out, names_default ? names_default_flag : 0);
  put_fixed(out, static_cast<std::uint16_t>(embeddings.size()));
  put_fixed(out, static_cast<std::uint32_t>(count));

  auto sorted = std::ranges::to<std::vector>(embeddings);
  std::ranges::sort(sorted, {}, &Embedding::name);
  for (const Embedding& embedding : sorted) {
    put_fixed(out, static_cast<std::uint32_t>(embedding.vectors.size() / count));
    put_fixed(out, static_cast<std::uint8_t>(embedding.name.size()));
    out += embedding.name;
  }
  std::size_t end = 0;
  each_string(page, [&](std::string_view text) {
    put_fixed(out, static_cast<std::uint32_t>(end += text.size()));
  });
  for (const Embedding& embedding : sorted) {
    COBBLE_TRY(append_vectors(out, embedding, count, type));
  }
  each_string(page, [&out](std::string_view text) { out += text; });
  return check_value_size(out.size());
}

Page without_vectors(const PageView& page) {
  Page plain{.fields = page.fields()};
  plain.passages.reserve(page.size());
  for (std::size_t index = 0; index < page.size(); ++index) {
    plain.passages.push_back(page[index]);
  }
  return plain;
}

Result<void> validate(std::string_view raw, VectorType type) {
  COBBLE_ASSIGN(const PageView view, PageView::open(raw));
  if (view.vector_type() != type) {
    return fail(ErrorCode::invalid_value, "the page is encoded for {} vectors; the table has {}",
                to_string(view.vector_type()), to_string(type));
  }
  Page page = without_vectors(view);
  page.names_default = view.names_default();
  std::vector<std::vector<float>> vectors;
  for (const EmbeddingView& embedding : view.embeddings()) {
    std::vector<float>& values = vectors.emplace_back();
    values.reserve(std::size_t{view.size()} * embedding.dimensions());
    for (std::size_t index = 0; index < view.size(); ++index) {
      embedding.append_to(values, index);
    }
    page.embeddings.push_back({.name = embedding.name(), .vectors = values});
  }
  COBBLE_ASSIGN(const std::string expected, encode_page(page, type));
  if (expected != raw) {
    return fail(ErrorCode::invalid_value,
                "the page differs at offset {} from the encoding of its own contents",
                std::ranges::mismatch(raw, expected).in1 - raw.begin());
  }
  return {};
}

}  // namespace pages

Result<std::string> encode_page(const Page& page, VectorType type) {
  Page clean = page;
  COBBLE_ASSIGN(const std::string page_fields,
                pages::canonical_fields(page.fields, pages::FieldsOf::page));
  clean.fields = page_fields;
  std::vector<std::string> fields(page.passages.size());
  for (std::size_t index = 0; index < fields.size(); ++index) {
    const auto passage = pages::checked(page.passages[index], fields[index]);
    if (!passage) {
      return passage.error().within(fmt::format("passage {}", index));
    }
    clean.passages[index] = *passage;
  }
  std::string out;
  COBBLE_TRY(pages::assemble(clean, type, out));
  return out;
}

}  // namespace cobble
