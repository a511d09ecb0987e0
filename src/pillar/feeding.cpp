#include "pillar/feeding.hpp"

#include "base/hash.hpp"
#include "base/json.hpp"
#include "base/split.hpp"
#include "base/task_group.hpp"
#include "formats/inputs.hpp"
#include "formats/json_splitter.hpp"
#include "formats/text.hpp"
#include "objects/folder.hpp"

#include <deque>
#include <future>
#include <sstream>

namespace cobble::pillar {
namespace {

constexpr std::size_t transaction_bytes = 16 * mebibyte;
constexpr std::size_t transaction_records = 1000;

/// Commits in order, one while the next is prepared.
class Feeder {
 public:
  explicit Feeder(PillarService& service) : service_(service) {}

  Result<void> send(Intake intake) {
    return committing_.start(
        [this, commit = service_.prepare(std::move(intake))]() -> Result<void> {
          COBBLE_ASSIGN(const LoadReport part, commit());
          report_.documents += part.documents;
          report_.rejected += part.rejected;
          report_.queued += part.queued;
          auto& examples = report_.rejected_examples;
          examples.append_range(part.rejected_examples);
          examples.resize(std::min(examples.size(), max_examples));
          return {};
        });
  }

  Result<void> wait() { return committing_.wait(); }
  /// After `wait`.
  LoadReport& report() { return report_; }

 private:
  PillarService& service_;
  LoadReport report_;
  TaskGroup committing_{"cobble-load", 1};
};

/// A file's position is a count of records and a hash of them all, so that a file which has been
/// replaced is not taken for the one that was begun, and one that has grown is continued.
class FileLoad final : public ChunkSink {
 public:
  FileLoad(Feeder& feeder, std::string input, std::string position, const std::stop_token& stop)
      : feeder_(feeder), input_(std::move(input)), position_(std::move(position)), stop_(stop) {}

  /// False if the records to be passed over are not those of the position.
  Result<bool> run(const Input& file, bool resumes) {
    std::istringstream(resumes ? position_ : "") >> to_pass_ >> wanted_hash_ >> hash_before_broken_;
    COBBLE_ASSIGN(const auto stream, file.storage->open(file.file));
    const Result<void> read = format_of_json_records({}, *this)->read(file, *stream);
    if (differs_ || (read && records_ < to_pass_)) {
      return false;
    }
    COBBLE_TRY(flush());
    COBBLE_TRY(read);
    return true;
  }

  [[nodiscard]] std::uint64_t passed() const { return to_pass_; }

 private:
  std::string spare_buffer() override { return {}; }

  /// A last record that is not JSON may be one that was still being written.
  [[nodiscard]] std::string here() const {
    return fmt::format("{} {} {}", records_, hash_,
                       validate_json(items_.back().json) ? 0 : previous_hash_);
  }

  Result<void> submit(std::unique_ptr<Chunk> chunk) override {
    if (stop_.stop_requested()) {
      return fail(ErrorCode::cancelled, "the load was stopped; the same command resumes it");
    }
    const std::shared_ptr<const Chunk> kept = std::move(chunk);
    return kept->each_text([&](std::string_view text, std::string place,
                               const char* fault) -> Result<void> {
      previous_hash_ = std::exchange(hash_, seeded_hash(trim(text), hash_));
      if (++records_ == to_pass_ && hash_ != wanted_hash_) {
        differs_ = previous_hash_ != hash_before_broken_;
        --to_pass_;
      }
      if (differs_ || records_ <= to_pass_) {
        return differs_ ? Error() : Result<void>();
      }
      if (chunks_.empty() || chunks_.back() != kept) {
        chunks_.push_back(kept);
      }
      items_.push_back({text, std::move(place), fault != nullptr ? fault : ""});
      bytes_ += text.size();
      return bytes_ >= transaction_bytes || items_.size() >= transaction_records ? flush()
                                                                                 : Result<void>();
    });
  }

  Result<void> flush() {
    if (items_.empty()) {
      return {};
    }
    bytes_ = 0;
    const std::string reached = here();
    return feeder_.send(
        {.items = std::exchange(items_, {}),
         .input = input_,
         .from = std::exchange(position_, reached),
         .to = reached,
         .storage = std::make_shared<decltype(chunks_)>(std::exchange(chunks_, {}))});
  }

  Feeder& feeder_;
  std::string input_;
  std::string position_;
  const std::stop_token& stop_;
  std::uint64_t to_pass_ = 0;
  std::uint64_t records_ = 0;
  std::uint64_t wanted_hash_ = 0;
  std::uint64_t hash_before_broken_ = 0;
  std::uint64_t hash_ = 1;
  std::uint64_t previous_hash_ = 0;
  bool differs_ = false;
  std::vector<Intake::Item> items_;
  std::vector<std::shared_ptr<const Chunk>> chunks_;
  std::size_t bytes_ = 0;
};

/// Empty for a pipe, which cannot be read again.
std::string input_name(const StoredFile& file) {
  if (!file.size || file.location == standard_input) {
    return {};
  }
  std::error_code ignored;
  return is_url(file.location) ? file.location
                               : std::filesystem::weakly_canonical(file.location, ignored).string();
}

/// Calls `visit` with each line that is not blank.
void each_line(std::string_view text, const auto& visit) {
  for (const std::string_view part : split(text, '\n')) {
    if (const std::string_view line = trim(part); !line.empty()) {
      visit(line);
    }
  }
}

/// What is made of a document belongs to the crawl that it was made from, even if another has
/// come meanwhile.
Result<Intake> transform_batch(const BackfillOptions& options, const ScanReply& batch) {
  Intake intake;
  each_line(batch.lines, [&](std::string_view line) {
    if (const Result<Update> given = parse_update(line)) {
      Basis& basis = intake.bases[given->url] = {given->fetched_at};
      for (const auto& [name, body] : given->chunks) {
        basis.chunk_hashes[name] = body.hash;
      }
    }
  });
  COBBLE_ASSIGN(std::string lines,
                batch.lines.empty() ? std::string() : options.transform(batch.lines));
  const auto output = std::make_shared<const std::string>(std::move(lines));
  each_line(*output, [&](std::string_view line) {
    intake.items.push_back({line, "the backfill's output"});
  });
  intake.storage = output;
  return intake;
}

/// In small steps, since a large reply holds up the server's reads while it is made and sent.
Result<ScanReply> scan_batch(PillarService& service, ScanRequest request) {
  constexpr std::size_t step_bytes = 512 * kibibyte;
  ScanReply batch;
  std::size_t step = 8;
  for (std::size_t left = request.limit; left > 0 && batch.lines.size() < ScanReply::most_bytes;) {
    request.limit = static_cast<std::uint32_t>(std::min(step, left));
    COBBLE_ASSIGN(const ScanReply part, service.scan(request));
    if (part.last_key.empty()) {
      break;
    }
    request.after = batch.last_key = part.last_key;
    batch.lines += part.lines;
    left -= request.limit;
    step = (request.limit * step_bytes / (part.lines.size() + 1)) + 1;
  }
  return batch;
}

/// Keys are hashes in hex, so equal ranges hold equal shares.
std::string shard_start(std::uint64_t index, std::uint64_t count) {
  return index == count ? "g" : fmt::format("{:08x}", (index << 32U) / count);
}

}  // namespace

Result<LoadReport> load(PillarService& service, const LoadOptions& options) {
  const ImportOptions reading{.sources = options.sources};
  Inputs inputs(reading);
  ImportReport ignored;
  COBBLE_TRY(inputs.survey(options.stop, ignored));
  if (!inputs.built_shards().empty() ||
      std::ranges::any_of(inputs.formats(),
                          [](ImportFormat format) { return format != ImportFormat::json; })) {
    return fail(ErrorCode::invalid_argument,
                "Pillar loads documents from JSON, and a source is not that");
  }
  Feeder feeder(service);
  std::uint64_t resumed = 0;
  const Result<void> read = inputs.for_each([&](const Input& file) -> Result<void> {
    COBBLE_TRY(check_readable(file));
    COBBLE_TRY(feeder.wait());
    const std::string name = input_name(file.file);
    COBBLE_ASSIGN(const std::string position,
                  name.empty() ? std::string() : service.position(name));
    FileLoad resuming(feeder, name, position, options.stop);
    COBBLE_ASSIGN(const bool same, resuming.run(file, true));
    resumed += same ? resuming.passed() : 0;
    COBBLE_TRY(same ? same : FileLoad(feeder, name, position, options.stop).run(file, false));
    return {};
  });
  COBBLE_TRY(feeder.wait());
  COBBLE_TRY(read);
  feeder.report().resumed = resumed;
  return feeder.report();
}

Result<LoadReport> backfill(PillarService& service, const BackfillOptions& options) {
  const auto& [index, count] = options.shard;
  if (!options.transform || index >= count || options.parallel == 0) {
    return fail(ErrorCode::invalid_argument,
                "a backfill needs a transform, a valid shard and a thread");
  }
  const std::string input =
      fmt::format("backfill {:016x} {}/{}", checksum(options.name), index, count);
  COBBLE_ASSIGN(std::string position, service.position(input));
  ScanRequest scan{position.empty() ? shard_start(index, count) : position,
                   shard_start(index + 1, count),
                   std::max<std::uint32_t>(options.batch_documents, 1)};
  Feeder feeder(service);
  std::deque<std::pair<std::string, std::future<Result<Intake>>>> running;
  ThreadPool workers("cobble-backfill", options.parallel);
  for (bool scanned = false; !scanned || !running.empty();) {
    if (options.stop.stop_requested()) {
      return fail(ErrorCode::cancelled, "the backfill was stopped; the same command resumes it");
    }
    if (!scanned && running.size() < options.parallel) {
      COBBLE_ASSIGN(ScanReply batch, scan_batch(service, scan));
      scan.after = batch.last_key;
      scanned = batch.last_key.empty();  // Its position, "", lets a later run begin afresh.
      std::packaged_task<Result<Intake>()> task(
          [&options, batch = std::move(batch)] { return transform_batch(options, batch); });
      running.emplace_back(scan.after, task.get_future());
      workers.post(std::move(task));
      continue;
    }
    Result<Intake> intake = Error();
    COBBLE_TRY(without_exceptions([&]() -> Result<void> {
      intake = running.front().second.get();
      return intake ? Result<void>() : intake.error();
    }));
    intake->input = input;
    intake->to = running.front().first;
    intake->from = std::exchange(position, intake->to);
    running.pop_front();
    COBBLE_TRY(feeder.send(std::move(*intake)));
  }
  COBBLE_TRY(feeder.wait());
  return feeder.report();
}

}  // namespace cobble::pillar
