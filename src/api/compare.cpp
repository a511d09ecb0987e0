#include <cobble/compare.hpp>

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "base/json_digest.hpp"
#include "batch/batch_file.hpp"
#include "batch/checked_copy.hpp"
#include "batch/codec.hpp"
#include "disk/external_sort.hpp"
#include "formats/importer.hpp"
#include "formats/record_sink.hpp"
#include "types/table_rules.hpp"

namespace cobble {
namespace {

/// Sorts the digests of both sides by key, so that memory is bounded.
class Comparer {
 public:
  Comparer(const Table& table, TableOptions options, const ScratchSpace& scratch,
           const ImportOptions& sources)
      : table_(table),
        options_(std::move(options)),
        scratch_(scratch),
        sources_(sources),
        sort_(scratch, {.stop = sources.stop}) {}

  Result<Comparison> run() {
    const ImportTarget target{
        .scratch = scratch_,
        .begin = [this](const UploadRequest& request) { return plan(request.requirements); },
        .take_file = [this](const ScratchPath& file) { return add_file(file.path(), files_++); },
        .take_stream = [this](std::uint64_t number, std::uint64_t,
                              PieceStream& stream) -> Result<void> {
          CheckedCopy copy(scratch_);
          COBBLE_TRY(stream.for_each([&](std::string_view piece) { return copy.append(piece); }));
          COBBLE_ASSIGN(const ScratchPath file, copy.finish());
          return add_file(file.path(), number);
        },
        .on_only_changes = [this] { result_.only_changes = true; }};
    COBBLE_ASSIGN(result_.input, build_batch_files(sources_, target));
    COBBLE_TRY(table_.scan([this](std::string_view key, std::string_view value) {
      return sources_.stop.stop_requested()
                 ? fail(ErrorCode::cancelled, "the comparison was stopped")
                 : add(key, value, from_table);
    }));
    Sides sides;
    COBBLE_TRY(sort_.drain([&](std::string_view key, std::string_view payload) {
      if (key != sides.key) {
        judge(std::exchange(sides, {.key = std::string(key)}));
      }
      ByteReader in(payload);
      const auto file = in.fixed<std::uint64_t>();
      const auto digest =
          in.rest().empty() ? std::nullopt : std::optional(in.fixed<std::uint64_t>());
      if (file == from_table) {
        sides.in_table = digest;
      } else if (file >= sides.last_file) {
        sides.in_sources = digest;
        sides.last_file = file;
      }
      return Result<void>();
    }));
    judge(sides);
    return result_;
  }

 private:
  static constexpr std::uint64_t from_table = UINT64_MAX;

  struct Sides {
    std::string key{};
    std::optional<std::uint64_t> last_file{};
    std::optional<std::uint64_t> in_sources{};
    std::optional<std::uint64_t> in_table{};
  };

  Result<UploadPlan> plan(const TableRequirements& required) const {
    COBBLE_TRY(check_requirements(table_.name(), options_,
                                  {.type = required.type, .vector_type = required.vector_type}));
    if (!required.key_attributes.empty() && required.key_attributes != options_.key_attributes) {
      return fail(ErrorCode::conflict,
                  "table {} was not imported from DynamoDB with this --key and --sort-key, so it "
                  "would not serve these items",
                  quote(table_.name()));
    }
    TableOptions options = options_for_new_table(required, options_);
    options.compression = required.compression.value_or(Compression::none);
    return UploadPlan{.options = options, .layouts = {options.partitions}};
  }

  Result<void> add_file(const Path& path, std::uint64_t number) {
    COBBLE_ASSIGN(const BatchFile file, BatchFile::open(scratch_.files, path));
    std::string plain;
    for (const DirectoryEntry& entry : file.entries()) {
      if (entry.value) {
        COBBLE_ASSIGN(const std::string stored, file.read_stored(entry));
        plain.resize(entry.value->plain_size);
        COBBLE_TRY(decode_value(*entry.value, stored, plain));
      }
      COBBLE_TRY(add(entry.key, entry.value ? std::optional<std::string_view>(plain) : std::nullopt,
                     number));
    }
    return {};
  }

  Result<void> add(std::string_view key, std::optional<std::string_view> value,
                   std::uint64_t file) {
    std::string payload;
    put_fixed(payload, file);
    if (value) {
      JsonReader json(*value);
      COBBLE_TRY(options_.type == ValueType::json ? validate_json(*value)
                                                  : Result<void>());  // It bounds the depth.
      COBBLE_ASSIGN(const std::uint64_t digest,
                    options_.type == ValueType::json
                        ? json_digest(json, !options_.key_attributes.empty())
                        : checksum(*value));
      put_fixed(payload, digest);
    }
    const std::lock_guard lock(mutex_);
    return sort_.add(key, payload);
  }

  void judge(const Sides& sides) {
    const auto note = [&](std::uint64_t& count, std::string_view finding) {
      count += 1;
      if (result_.examples.size() < 2 * max_examples) {
        result_.examples.push_back(fmt::format("key {} {}", quote(sides.key), finding));
      }
    };
    if (sides.in_sources == sides.in_table || (result_.only_changes && !sides.last_file)) {
      result_.equal += sides.in_sources ? 1 : 0;
    } else if (!sides.in_table) {
      note(result_.missing, "is only in the sources");
    } else if (!sides.in_sources) {
      note(result_.extra, "is only in the table");
    } else {
      note(result_.different, "has another value");
    }
  }

  const Table& table_;
  const TableOptions options_;
  const ScratchSpace& scratch_;
  const ImportOptions& sources_;
  std::uint64_t files_ = 0;

  Comparison result_;
  std::mutex mutex_;  // Guards the sort while files are added.
  ExternalSort sort_;
};

}  // namespace

Result<Comparison> compare(const Table& table, const ImportOptions& sources) {
  COBBLE_ASSIGN(TableOptions options, table.options());
  COBBLE_ASSIGN(const ScratchSpace scratch, temporary_space());
  return Comparer(table, std::move(options), scratch, sources).run();
}

}  // namespace cobble
