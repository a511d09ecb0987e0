#include "formats/page_builder.hpp"

#include "base/bytes.hpp"
#include "base/errors.hpp"
#include "formats/format.hpp"
#include "formats/passage_order.hpp"
#include "types/pages/elements.hpp"
#include "types/pages/encode.hpp"
#include "types/pages/layout.hpp"
#include "types/table_rules.hpp"

namespace cobble {
namespace {

/// What a passage takes in memory, besides its bytes, is bounded only by this.
constexpr std::size_t max_gathered_passages = 1'000'000;

void write_payload(std::string& out, const PassageLine& line) {
  out.clear();
  put_varint(out, line.origin.source);
  put_varint(out, line.origin.line);
  put_fixed(out, static_cast<std::uint8_t>(line.order_kind));
  put_sized(out, line.order);
  put_sized(out, line.page_fields);
  put_sized(out, line.text);
  put_sized(out, line.fields);
  out.append(reinterpret_cast<const char*>(line.vector.data()), line.vector.size() * sizeof(float));
}

PassageLine read_payload(std::string_view payload) {
  ByteReader in(payload);
  PassageLine line{.origin = {static_cast<std::uint32_t>(in.varint()), in.varint()},
                   .order_kind = OrderKind{in.fixed<std::uint8_t>()},
                   .order = std::string(in.sized()),
                   .page_fields = std::string(in.sized()),
                   .text = std::string(in.sized()),
                   .fields = std::string(in.sized())};
  line.vector.resize(in.rest().size() / sizeof(float));
  in.rest().copy(reinterpret_cast<char*>(line.vector.data()), line.vector.size() * sizeof(float));
  return line;
}

}  // namespace

PageBuilder::PageBuilder(const ScratchSpace& scratch, const UploadPlan& plan,
                         const ImportOptions& options, std::optional<NpyRows> vectors,
                         Describe describe)
    : plan_(plan),
      options_(options),
      vectors_(std::move(vectors)),
      describe_(std::move(describe)),
      embedding_(options.embedding.value_or(std::string(default_embedding))),
      sort_(scratch, {.stop = options.stop}),
      block_(plan) {
  const Embeddings& known = plan.options.embeddings;
  dimensions_ = known.contains(embedding_) ? known.at(embedding_) : 0;
}

Result<void> PageBuilder::add(RecordSink& records) {
  const std::uint64_t first = records_;
  records_ += records.seen();
  if (vectors_ && records_ > vectors_->size()) {
    return {};  // `finish` fails, once it can tell how many records there are.
  }
  for (PassageLine& line : records.passages()) {
    const std::uint64_t record = first + line.ordinal;
    if (vectors_) {
      COBBLE_TRY(vectors_->advance_to(record));
    }
    if (const Result<void> completed = complete(line, record); !completed) {
      COBBLE_TRY(records.retract(completed.error(), [&] { return describe_(line.origin); }));
      continue;
    }
    write_payload(encoded_, line);
    COBBLE_TRY(sort_.add(line.key, encoded_));
  }
  return {};
}

/// Gives the line its row, and checks its vector. An error is the record's fault.
Result<void> PageBuilder::complete(PassageLine& line, std::uint64_t record) {
  Result<void> valid = vectors_ ? vectors_->values(line.vector) : Result<void>();
  if (line.vector.empty()) {
    return valid;
  }
  valid = valid ? pages::check_vector(line.vector, plan_.options.vector_type) : valid;
  if (valid && dimensions_ != 0 && line.vector.size() != dimensions_) {
    valid = fail(ErrorCode::invalid_value,
                 "it has {} dimensions, and the others of embedding {} have {}", line.vector.size(),
                 quote(embedding_), dimensions_);
  }
  if (!valid) {
    return valid.error().within(vectors_ ? fmt::format("row {} of {}", record, vectors_->label())
                                         : "the vector");
  }
  dimensions_ = line.vector.size();
  return {};
}

Result<std::uint64_t> PageBuilder::finish(Publisher& publisher) {
  if (vectors_ && records_ != vectors_->size()) {
    return fail(ErrorCode::invalid_argument,
                "{} has {} rows, but the sources have {} records; each record needs one row",
                vectors_->label(), vectors_->size(), records_);
  }
  COBBLE_TRY(vectors_ ? vectors_->finish() : Result<void>());
  COBBLE_TRY(sort_.drain([&](std::string_view key, std::string_view payload) {
    return gather(key, payload, publisher);
  }));
  COBBLE_TRY(publish_gathered(publisher));
  COBBLE_TRY(publisher.append(block_));
  return pages_;
}

Result<void> PageBuilder::gather(std::string_view key, std::string_view payload,
                                 Publisher& publisher) {
  if (key != key_) {
    COBBLE_TRY(publish_gathered(publisher));
    key_ = key;
  }
  PassageLine& line = gathered_.emplace_back(read_payload(payload));
  if (gathered_.size() > 1) {
    std::string().swap(line.page_fields);
  }
  gathered_bytes_ += line.text.size() + line.fields.size() +
                     (line.vector.size() * pages::element_bytes(plan_.options.vector_type));
  if (gathered_bytes_ > max_value_bytes || gathered_.size() > max_gathered_passages) {
    return in_gathered(fail(ErrorCode::too_large,
                            "it passes the limit of {} MiB or {} passages; is --key the page's?",
                            max_value_bytes / mebibyte, max_gathered_passages),
                       line);
  }
  if (line.vector.empty() != gathered_.front().vector.empty()) {
    return in_gathered(
        fail(ErrorCode::invalid_value,
             "some of its passages have a vector and some have none; with --vector and --skip-bad, "
             "those are left out"),
        line);
  }
  return {};
}

Result<void> PageBuilder::encode_gathered() {
  const std::string fields = gathered_.front().page_fields;
  if (options_.order) {
    COBBLE_TRY(sort_passages(gathered_));
  }
  Page page{.fields = fields};
  std::vector<float> vectors;
  vectors.reserve(gathered_.size() * gathered_.front().vector.size());
  for (const PassageLine& line : gathered_) {
    page.passages.push_back({.text = line.text, .fields = line.fields});
    vectors.append_range(line.vector);
  }
  if (!vectors.empty()) {
    page.embeddings.push_back({.name = embedding_, .vectors = vectors});
  }
  return pages::assemble(page, plan_.options.vector_type, encoded_);
}

Result<void> PageBuilder::publish_gathered(Publisher& publisher) {
  if (gathered_.empty()) {
    return {};
  }
  if (options_.stop.stop_requested()) {
    return import_cancelled();
  }
  if (const Result<void> encoded = encode_gathered(); !encoded) {
    return in_gathered(encoded.error(), gathered_.front());
  }
  COBBLE_TRY(block_.add(key_, encoded_, gathered_.front().origin));
  ++pages_;
  gathered_.clear();
  gathered_bytes_ = 0;
  block_bytes_ += key_.size() + encoded_.size() + record_overhead_bytes;
  if (block_bytes_ >= chunk_bytes) {
    COBBLE_TRY(publisher.append(block_));
    block_ = RecordBlock(plan_);  // Each partition would keep room for its largest page.
    block_bytes_ = 0;
  }
  return {};
}

Error PageBuilder::in_gathered(const Error& error, const PassageLine& line) const {
  return error.within(fmt::format("{}: page {}", describe_(line.origin), quote(key_)));
}

}  // namespace cobble
