#include "formats/text_cutter.hpp"

#include "base/errors.hpp"
#include "formats/decompress.hpp"
#include "formats/text.hpp"

#include <array>

namespace cobble {
namespace {

using namespace std::string_view_literals;

/// How files begin that are often mistaken for text that Cobble reads.
constexpr auto foreign_signatures = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"\xff\xfe", "UTF-16 text; save it as UTF-8"},
    {"\xfe\xff", "UTF-16 text; save it as UTF-8"},
    {"PK\x03\x04", "a zip archive or a spreadsheet; unpack it, or save it as CSV"},
    {"PAR1\x15", "Parquet; convert it to JSON Lines"},
    {"\xfd\x37zXZ\0"sv, "compressed with xz; use gzip or zstd, or pipe it through xzcat"},
    {"BZh91AY&SY", "compressed with bzip2; use gzip or zstd, or pipe it through bzcat"},
});

class TextChunk final : public Chunk {
 public:
  TextChunk(const Input& input, ParserFactory parsers, std::vector<TextRecord> records)
      : label_(input.file.label()),
        input_(input.number),
        parsers_(std::move(parsers)),
        records_(std::move(records)) {}

  [[nodiscard]] TableHints hints() const override {
    const auto parser = parsers_();
    for (const TextRecord& record : records_) {
      if (const auto hints = parser->hints(text(record))) {
        return *hints;
      }
    }
    return {};
  }

  Result<void> parse(RecordSink& sink) const override {
    const auto parser = parsers_();
    for (const TextRecord& record : records_) {
      const Result<void> parsed =
          record.notes.fault != nullptr
              ? fail(ErrorCode::invalid_value, "{}", record.notes.fault)
              : parser->parse(text(record), {.source = input_, .line = record.line}, sink);
      if (!parsed) {
        COBBLE_TRY(sink.reject(parsed.error(), place(record)));
      }
    }
    return {};
  }

  Result<void> each_text(const TextVisitor& visit) const override {
    for (const TextRecord& record : records_) {
      COBBLE_TRY(visit(text(record), place(record), record.notes.fault));
    }
    return {};
  }

 private:
  [[nodiscard]] std::string_view text(const TextRecord& record) const {
    return std::string_view(bytes).substr(record.offset, record.size);
  }

  [[nodiscard]] std::string place(const TextRecord& record) const {
    const std::string line = describe_line(label_, record.line);
    const std::uint64_t element = record.notes.element;
    return element == 0 ? line : fmt::format("{}, element {}", line, element);
  }

  std::string label_;
  std::uint32_t input_;
  ParserFactory parsers_;
  std::vector<TextRecord> records_;
};

}  // namespace

TextCutter::TextCutter(const Input& input, ByteStream& text, ChunkSink& chunks)
    : input_(input), text_(text), chunks_(chunks), buffer_(chunks.spare_buffer()) {}

Result<void> TextCutter::run(const Input& input, ByteStream& stored, ChunkSink& chunks,
                             const Cut& cut) {
  COBBLE_ASSIGN(const auto text, decompressed(stored, input.file.label()));
  TextCutter cutter(input, *text, chunks);
  COBBLE_TRY(cutter.begin());
  const Result<void> outcome = cut(cutter);
  COBBLE_TRY(cutter.flush());  // Also after a failure: an earlier bad record is reported first.
  COBBLE_TRY(outcome);
  if (input.records && cutter.taken_ != *input.records) {
    return fail(ErrorCode::corrupt, "{} has {} items, but its manifest lists {}",
                input.file.label(), cutter.taken_, *input.records);
  }
  return {};
}

Result<void> TextCutter::begin() {
  COBBLE_TRY(read_more());
  for (const auto& [signature, explanation] : foreign_signatures) {
    if (buffer_.starts_with(signature)) {
      return fail(ErrorCode::invalid_argument, "{} is {}", input_.file.label(), explanation);
    }
  }
  if (buffer_.find('\n') == nowhere && buffer_.find('\r') != nowhere) {
    line_end_ = '\r';
  }
  if (buffer_.starts_with(byte_order_mark)) {
    skip(byte_order_mark.size());
  }
  return {};
}

void TextCutter::parse_with(ParserFactory parsers, std::size_t growth_bytes) {
  parsers_ = std::move(parsers);
  growth_bytes_ = growth_bytes;
}

std::string TextCutter::place() const { return describe_line(input_.file.label(), line_); }

Result<void> TextCutter::read_more() {
  COBBLE_TRY(flush());
  buffer_.erase(0, next_);
  start_ = next_ = 0;
  const std::size_t held = buffer_.size();
  if (held > max_record_bytes) {
    return fail(ErrorCode::too_large,
                "{}: the record does not end within {} MiB; the limit for a value is {} MiB",
                place(), max_record_bytes / mebibyte, max_value_bytes / mebibyte);
  }
  // Doubling keeps the repeated scans of a long record linear. The last step goes a little past
  // the limit, to see what follows a record of just that size.
  const std::size_t doubled = std::max(2 * held, chunk_bytes);
  const std::size_t wanted = doubled < max_record_bytes ? doubled : max_record_bytes + kibibyte;
  buffer_.reserve(wanted);
  COBBLE_ASSIGN(const std::size_t got, text_.append_to(buffer_, wanted - held));
  ended_ = held + got < wanted;
  return {};
}

void TextCutter::skip(std::size_t bytes) {
  const std::string_view skipped = rest().substr(0, bytes);
  for (auto at = skipped.find(line_end_); at != nowhere; at = skipped.find(line_end_, at + 1)) {
    ++line_;
  }
  next_ += skipped.size();
}

Result<void> TextCutter::take(std::size_t bytes, RecordNotes notes) {
  records_.push_back({.offset = static_cast<std::uint32_t>(next_ - start_),
                      .size = static_cast<std::uint32_t>(bytes),
                      .line = line_,
                      .notes = notes});
  ++taken_;
  skip(bytes);
  const std::size_t weight =
      next_ - start_ + (records_.size() * (record_overhead_bytes + growth_bytes_));
  return weight >= 2 * chunk_bytes ? flush() : Result<void>();
}

Result<void> TextCutter::flush() {
  if (records_.empty()) {
    return {};
  }
  auto chunk = std::make_unique<TextChunk>(input_, parsers_, std::exchange(records_, {}));
  chunk->bytes = chunks_.spare_buffer();
  // Of the chunk and what follows it, only the shorter is copied.
  if (start_ > 0 || next_ < rest().size()) {
    chunk->bytes.assign(buffer_, start_, next_ - start_);
    start_ = next_;
  } else {
    chunk->bytes.assign(rest());
    chunk->bytes.swap(buffer_);
    next_ = 0;
  }
  return chunks_.submit(std::move(chunk));
}

}  // namespace cobble
