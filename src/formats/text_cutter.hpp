// Cuts a text file into chunks, at the ends of records that a format finds for it.
#pragma once

#include "formats/format.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cobble {

/// Room for the largest value in base64, and for most others with their escapes.
inline constexpr std::size_t max_record_bytes = 2 * max_value_bytes;

/// Parses the records of one chunk.
class RecordParser {
 public:
  virtual ~RecordParser() = default;

  /// Nothing if the record is too damaged to tell.
  virtual std::optional<TableHints> hints(std::string_view /*record*/) { return TableHints{}; }
  /// An error is the record's fault.
  virtual Result<void> parse(std::string_view record, Origin origin, RecordSink& records) = 0;
};

/// Called on any thread.
using ParserFactory = std::function<std::unique_ptr<RecordParser>()>;

/// What the cutting found out about a record.
struct RecordNotes {
  std::uint64_t element = 0;    ///< Its place in an array, from 1: many may share a line.
  const char* fault = nullptr;  ///< Why it is bad, whatever its parser would say.
};

struct TextRecord {
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
  std::uint64_t line = 0;
  RecordNotes notes;
};

class TextCutter {
 public:
  using Cut = std::function<Result<void>(TextCutter& cutter)>;

  /// Decompresses `stored` and has `cut` take all its records.
  static Result<void> run(const Input& input, ByteStream& stored, ChunkSink& chunks,
                          const Cut& cut);

  /// Call before the first `take`. Parsing makes each record about `growth_bytes` larger.
  void parse_with(ParserFactory parsers, std::size_t growth_bytes = 0);

  /// What has been read but not yet taken or skipped. Other calls invalidate it.
  [[nodiscard]] std::string_view rest() const { return std::string_view(buffer_).substr(next_); }
  /// Nothing follows `rest()`.
  [[nodiscard]] bool ended() const { return ended_; }
  /// LF, or CR in a file that has only those.
  [[nodiscard]] char line_end() const { return line_end_; }
  /// The file and the line at which `rest()` begins.
  [[nodiscard]] std::string place() const;

  /// Lengthens `rest()` or finds the end. Fails if it is already too long for one record.
  Result<void> read_more();
  /// Reads on until `scan(rest(), ended())` gives an answer, as it must at the end.
  template <typename Scan>
  auto measure(const Scan& scan) -> Result<typename decltype(scan("", true))::value_type> {
    while (true) {
      if (const auto answer = scan(rest(), ended_)) {
        return *answer;
      }
      COBBLE_TRY(read_more());
    }
  }

  void skip(std::size_t bytes);
  /// Makes a record of the first `bytes` of `rest()`.
  Result<void> take(std::size_t bytes, RecordNotes notes = {});

 private:
  TextCutter(const Input& input, ByteStream& text, ChunkSink& chunks);
  Result<void> begin();
  Result<void> flush();

  const Input& input_;
  ByteStream& text_;
  ChunkSink& chunks_;
  ParserFactory parsers_;
  std::size_t growth_bytes_ = 0;

  std::string buffer_;
  std::size_t start_ = 0;  // Of the next chunk, in `buffer_`.
  std::size_t next_ = 0;   // Of `rest()`.
  bool ended_ = false;
  char line_end_ = '\n';
  std::uint64_t line_ = 1;
  std::uint64_t taken_ = 0;
  std::vector<TextRecord> records_;  // Of the next chunk.
};

}  // namespace cobble
