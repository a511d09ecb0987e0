#include "formats/importer.hpp"

#include "base/errors.hpp"
#include "formats/batches_format.hpp"
#include "formats/inputs.hpp"
#include "formats/md5.hpp"
#include "formats/page_builder.hpp"
#include "formats/pipeline.hpp"

#include <map>

namespace cobble {
namespace {

class CountingStream final : public ByteStream {
 public:
  CountingStream(ByteStream& stream, std::uint64_t& count) : stream_(stream), count_(count) {}

  Result<std::size_t> read(std::span<char> buffer) override {
    COBBLE_ASSIGN(const std::size_t got, stream_.read(buffer));
    count_ += got;
    return got;
  }

 private:
  ByteStream& stream_;
  std::uint64_t& count_;
};

class Importer final : public ChunkSink {
 public:
  Importer(const ImportOptions& options, const ImportTarget& target)
      : options_(options), target_(target), inputs_(options) {}

  Result<ImportReport> run() {
    const std::stop_callback relay(options_.stop, [this] { stop_.request_stop(); });
    COBBLE_TRY(inputs_.survey(stop_.get_token(), report_));
    COBBLE_TRY(target_.narrow ? target_.narrow(inputs_) : Result<void>());
    if (!inputs_.built_shards().empty()) {
      COBBLE_TRY(import_built_shards(inputs_.built_shards(), options_, target_, stop_, report_));
      return report_;
    }
    const Result<void> read = read_inputs();
    // The chunks hold what came before the point where reading failed.
    COBBLE_TRY(pipeline_ ? pipeline_->drain() : Result<void>());
    COBBLE_TRY(read);
    COBBLE_TRY(check_not_empty());
    if (!pipeline_) {
      COBBLE_TRY(begin({}));
    }
    report_progress(bytes_read_);
    if (pages_) {
      COBBLE_ASSIGN(report_.pages, pages_->finish(*publisher_));
    }
    COBBLE_TRY(events_ ? events_->finish(target_.arrange, *publisher_) : Result<void>());
    COBBLE_TRY(with_advice(publisher_->finish()));
    report_.bytes_read = bytes_read_;
    return report_;
  }

 private:
  std::string spare_buffer() override { return pipeline_ ? pipeline_->spare_buffer() : ""; }

  Result<void> submit(std::unique_ptr<Chunk> chunk) override {
    if (!pipeline_) {
      COBBLE_TRY(begin(chunk->hints()));
      learn_embeddings(*chunk);
    }
    return pipeline_->submit(std::move(chunk), bytes_read_);
  }

  /// So that every thread holds its pages to the dimensions of the first ones.
  void learn_embeddings(const Chunk& first) {
    if (!pages_ && table_type(plan_.options).has_embeddings()) {
      RecordSink trial(plan_, options_);
      std::ignore = first.parse(trial);  // The pipeline meets the same error.
      plan_.options.embeddings = trial.embeddings();
    }
  }

  Result<void> read_inputs() {
    for (const ImportFormat format : inputs_.formats()) {
      COBBLE_TRY(format_for(format));  // Wrong options fail before anything is read.
    }
    Result<void> read = inputs_.for_each([this](const Input& input) { return cut(input); });
    for (const auto& [name, format] : formats_) {
      COBBLE_TRY(format->flush());
    }
    return read;
  }

  Result<Format*> format_for(ImportFormat name) {
    if (!formats_.contains(name)) {
      COBBLE_ASSIGN(auto format, make_format(name, options_, *this));
      formats_.emplace(name, std::move(format));
    }
    return formats_.at(name).get();
  }

  Result<void> cut(const Input& input) {
    COBBLE_TRY(check_readable(input));
    COBBLE_ASSIGN(Format* const format, format_for(input.format));
    COBBLE_ASSIGN(auto stream, input.storage->open(input.file));
    if (input.md5) {
      stream = checking_md5(std::move(stream), *input.md5, input.file.label());
    }
    CountingStream counted(*stream, bytes_read_);
    return format->read(input, counted);
  }

  Result<void> begin(TableHints hints) {
    if (inputs_.hold_only_changes(hints.later_wins)) {
      if (options_.replace) {
        return only_changes_to_replace_with();
      }
      if (target_.on_only_changes) {
        target_.on_only_changes();
      }
    }
    std::optional<NpyRows> vectors;
    if (options_.vectors) {
      COBBLE_ASSIGN(vectors, NpyRows::open(*options_.vectors, options_, stop_.get_token()));
    }
    if (reads_passages(options_)) {
      hints.required_type = ValueType::pages;
    } else if (reads_events(options_)) {
      hints.required_type = ValueType::events;
    }
    COBBLE_ASSIGN(
        plan_,
        target_.begin({.requirements = {.type = options_.type ? options_.type : hints.required_type,
                                        .partitions = options_.partitions,
                                        .compression = options_.compression,
                                        .hash_keys = options_.hash_keys || hints.hashed_keys,
                                        .vector_type = options_.vector_type ? options_.vector_type
                                                                            : hints.vector_type,
                                        .key_attributes = hints.key_attributes},
                       .default_type = hints.default_type,
                       .replace = options_.replace}));
    if (plan_.options.type == ValueType::events) {
      if (!target_.arrange) {
        return fail(ErrorCode::invalid_argument,
                    "events are placed by their table's slices, so they cannot be built or "
                    "compared apart from it; import them");
      }
      events_.emplace(target_.scratch, plan_, stop_.get_token());
    }
    const bool later_wins = hints.later_wins || inputs_.later_wins();
    publisher_.emplace(
        target_.scratch, plan_,
        [this](ScratchPath file) {
          return stop_.stop_requested() ? import_cancelled() : target_.take_file(std::move(file));
        },
        PublisherOptions{.on_duplicate = later_wins ? OnDuplicate::last : options_.on_duplicate,
                         .describe = [this](Origin origin) { return inputs_.describe(origin); }});
    if (reads_passages(options_)) {
      pages_.emplace(target_.scratch, plan_, options_, std::move(vectors),
                     [this](Origin origin) { return inputs_.describe(origin); });
    }
    pipeline_.emplace(
        plan_, options_,
        [this](RecordSink& records, std::uint64_t position) { return publish(records, position); },
        stop_);
    return {};
  }

  Result<void> publish(RecordSink& records, std::uint64_t bytes_read) {
    COBBLE_TRY(pages_ ? pages_->add(records) : with_advice(publisher_->append(records.block())));
    COBBLE_TRY(events_ ? events_->add(records.events()) : Result<void>());
    records.hand_over(report_);
    report_progress(bytes_read);
    return {};
  }

  /// DynamoDB's keys are unique, so a duplicate means that only a part of the key was named.
  Result<void> with_advice(const Result<void>& published) const {
    if (!published && published.error().code == ErrorCode::duplicate_key && !options_.sort_key &&
        inputs_.formats().contains(ImportFormat::dynamodb)) {
      return fail(ErrorCode::duplicate_key, "{}, or name the table's sort key with --sort-key",
                  published.error().message);
    }
    return published;
  }

  void report_progress(std::uint64_t bytes_read) const {
    if (options_.on_progress) {
      options_.on_progress({.records = report_.records,
                            .bytes_read = bytes_read,
                            .bytes_total = inputs_.total_bytes()});
    }
  }

  Result<void> check_not_empty() const {
    if (report_.records == 0 && report_.skipped > 0) {
      return fail(ErrorCode::invalid_value, "every record is bad; the first of {}: {}",
                  report_.skipped, report_.skipped_examples.front());
    }
    if (report_.records == 0 && options_.replace) {
      return nothing_to_replace_with();
    }
    return {};
  }

  const ImportOptions& options_;
  const ImportTarget& target_;
  std::stop_source stop_;  // At the caller's request, or on the first failure.
  Inputs inputs_;
  std::map<ImportFormat, std::unique_ptr<Format>> formats_;
  std::uint64_t bytes_read_ = 0;
  UploadPlan plan_;
  // The pipeline's, until it is drained:
  ImportReport report_;
  std::optional<Publisher> publisher_;
  std::optional<PageBuilder> pages_;
  std::optional<EventBuilder> events_;
  std::optional<Pipeline> pipeline_;
};

}  // namespace

Error only_changes_to_replace_with() {
  return fail(ErrorCode::invalid_argument,
              "the records come from an incremental export, which holds only changes; --replace "
              "needs a full one");
}

Error nothing_to_replace_with() {
  return fail(ErrorCode::invalid_argument,
              "the sources hold no records, and --replace refuses to empty a table");
}

Result<ImportReport> build_batch_files(const ImportOptions& options, const ImportTarget& target) {
  ImportReport report;
  COBBLE_TRY(without_exceptions([&]() -> Result<void> {
    COBBLE_ASSIGN(report, Importer(options, target).run());
    return {};
  }));
  return report;
}

}  // namespace cobble
