// What a format does. One thread cuts each input into chunks, which must be cheap; many threads
// then parse the chunks into records.
#pragma once

#include <cobble/import.hpp>
#include <cobble/limits.hpp>

#include "formats/record_sink.hpp"
#include "formats/storage.hpp"

#include <memory>
#include <optional>
#include <string>

namespace cobble {

/// The usual size of a chunk.
inline constexpr std::size_t chunk_bytes = mebibyte;
/// What a record takes in memory besides its bytes. A chunk of tiny records is cut sooner.
inline constexpr std::size_t record_overhead_bytes = 96;

/// One file of an import.
struct Input {
  Storage* storage = nullptr;
  StoredFile file{};
  ImportFormat format = ImportFormat::json;
  std::uint32_t number = 0;  ///< Its place among the inputs.
  // What a manifest says of it:
  std::optional<std::string> md5{};
  std::optional<std::uint64_t> records{};
};

/// What the first chunk of an import says about the table.
struct TableHints {
  ValueType default_type = ValueType::json;
  std::optional<ValueType> required_type{};
  std::optional<VectorType> vector_type{};
  bool hashed_keys = false;
  /// The records are changes, so a key may come again with another value.
  bool later_wins = false;
  std::vector<KeyAttribute> key_attributes{};
};

/// Whole records that can be parsed without the rest of their input.
class Chunk {
 public:
  virtual ~Chunk() = default;

  [[nodiscard]] virtual TableHints hints() const = 0;
  /// Gives `records` each record, or its fault, in order.
  virtual Result<void> parse(RecordSink& records) const = 0;

  /// For a reader that is no import: each record of a text format as it stands, where it stood,
  /// and why it is bad, if that is already known.
  using TextVisitor =
      std::function<Result<void>(std::string_view text, std::string place, const char* fault)>;
  virtual Result<void> each_text(const TextVisitor& /*visit*/) const { return {}; }

  /// Nearly all of its memory, which is counted and then reused.
  std::string bytes;
};

class ChunkSink {
 public:
  virtual ~ChunkSink() = default;

  /// An empty string, usually with room for a chunk.
  virtual std::string spare_buffer() = 0;
  /// Waits while too much is in memory. It fails once the import has failed.
  virtual Result<void> submit(std::unique_ptr<Chunk> chunk) = 0;
};

class Format {
 public:
  virtual ~Format() = default;

  /// Cuts the bytes of `input`, as they are stored, into chunks.
  virtual Result<void> read(const Input& input, ByteStream& stored) = 0;
  /// Submits what was held back to fill a chunk. Called last, also after a failure.
  virtual Result<void> flush() { return {}; }
};

/// Fails if `options` asks for what the format cannot do. The result refers to both arguments.
Result<std::unique_ptr<Format>> make_format(ImportFormat format, const ImportOptions& options,
                                            ChunkSink& chunks);

}  // namespace cobble
