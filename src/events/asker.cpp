#include "events/asker.hpp"

#include "base/errors.hpp"
#include "base/hash.hpp"

#include <condition_variable>
#include <mutex>

namespace cobble::events {
namespace {

/// A future for each would cost system calls, even for replies that come at once.
class Arrivals {
 public:
  explicit Arrivals(std::size_t count) : all_(count, Error{}), awaited_(count) {}

  void put(std::size_t index, Result<Values> values) {
    const std::lock_guard lock(mutex_);
    all_[index] = std::move(values);
    if (--awaited_ == 0) {
      complete_.notify_one();
    }
  }

  std::vector<Result<Values>> wait() {
    std::unique_lock lock(mutex_);
    complete_.wait(lock, [this] { return awaited_ == 0; });
    return std::move(all_);
  }

 private:
  std::mutex mutex_;
  std::condition_variable complete_;
  std::vector<Result<Values>> all_;
  std::size_t awaited_;
};

}  // namespace

Ask ask_for(std::uint32_t partition, const Scan& scan) {
  Ask ask{partition, std::string(1, scan_letter)};
  scan.encode(ask.operation);
  return ask;
}

Scan scan_of_child(const SplitRoute& route, std::size_t child, Scan scan) {
  scan.prefix = route.bucket.child_prefix(route.split, child);
  scan.is_child = true;
  scan.least_generation = scan.most_generation = child_generation;
  return scan;
}

Bucket Asker::bucket_of(const DirectoryKey& entry) const {
  return {std::string(entry.id), slice_of(entry.start, table_options.events), entry.start,
          entry.event_bucket};
}

std::uint32_t Asker::partition(std::string_view placement) const {
  return partition_of(placement, table_options.partitions);
}

std::vector<Result<std::string_view>> Asker::ask(std::span<const Ask> asks) {
  const auto query = [this](const Ask& ask) {
    return Query{.table = table_,
                 .range = KeyRange{ask.partition},
                 .options = read_options,
                 .operation = ask.operation};
  };
  const auto arrivals = std::make_shared<Arrivals>(asks.size());
  for (std::size_t index = 1; index < asks.size(); ++index) {
    reader_.read(query(asks[index]), [arrivals, index](Result<Values> values) {
      arrivals->put(index, std::move(values));
    });
  }
  if (!asks.empty()) {
    arrivals->put(0, reader_.read(query(asks.front())));  // This thread does the first itself.
  }
  std::vector<Result<std::string_view>> replies;
  replies.reserve(asks.size());
  for (Result<Values>& values : arrivals->wait()) {
    if (!values) {
      replies.emplace_back(values.error());
    } else if (values->size() != 1 || values->type() != ValueType::events) {
      replies.emplace_back(
          fail(ErrorCode::conflict, "table {} is no longer an events table", quote(table_)));
    } else {
      replies.emplace_back(kept.emplace_back(std::move(*values))[0].value_or(""));
    }
  }
  return replies;
}

Result<DirectoryReply> Asker::directory(std::uint32_t partition, const DirectoryQuery& query) {
  COBBLE_ASSIGN(const std::string_view reply,
                std::move(ask(std::array{Ask{partition, query.encode()}}).front()));
  return DirectoryReply::decode(reply);
}

Result<void> Asker::each_entry(std::uint32_t partition, const std::string& prefix,
                               const std::function<Result<bool>(const DirectoryKey&)>& visit) {
  for (DirectoryQuery query{.prefix = prefix, .from = prefix, .time_buckets = 1024};;) {
    COBBLE_ASSIGN(const DirectoryReply reply, directory(partition, query));
    const std::vector<Values> held = std::exchange(kept, {});
    for (const DirectoryKey& entry : reply.entries) {
      COBBLE_ASSIGN(const bool more, visit(entry));
      if (!more) {
        return {};
      }
    }
    if (!reply.more || reply.entries.empty()) {
      return {};
    }
    query.from = directory_prefix(reply.entries.back().id);
    put_falling(query.from, reply.entries.back().start - 1);
  }
}

Result<void> Asker::each_event(std::uint32_t partition, Scan scan,
                               const std::function<Result<bool>(const StoredEvent&)>& visit) {
  for (scan.bytes = 4 * mebibyte;;) {
    COBBLE_ASSIGN(const std::string_view bytes,
                  std::move(ask(std::array{ask_for(partition, scan)}).front()));
    const std::vector<Values> held = std::exchange(kept, {});
    COBBLE_ASSIGN(ScanReply reply, ScanReply::decode(bytes));
    if (reply.outcome == ScanReply::Outcome::absent) {
      return fail(ErrorCode::corrupt, "a child is missing from partition {}", partition);
    }
    for (RunReader run(reply.payload); run.advance();) {
      COBBLE_ASSIGN(const bool more, visit(run.event));
      if (!more) {
        return {};
      }
    }
    if (reply.outcome == ScanReply::Outcome::done) {
      return {};
    }
    scan.from = std::move(reply.reached);
  }
}

}  // namespace cobble::events
