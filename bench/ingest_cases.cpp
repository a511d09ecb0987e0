// Ingesting built batch files: how fast, and at what cost to reads.
#include "cases.hpp"
#include "connection.hpp"
#include "fill.hpp"
#include "servers.hpp"

#include <cobble/build.hpp>
#include <cobble/protocol.hpp>
#include <cobble/store.hpp>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <future>
#include <thread>

namespace cobble::bench {
namespace {

namespace fs = std::filesystem;

void build_files(const Contest& contest, const Dataset& dataset, const std::string& out) {
  const Scratch scratch(contest.scratch() / "");
  write_dataset(dataset, scratch / "records.jsonl");
  build({.input = {.sources = {scratch / "records.jsonl"}}, .out = out}).value();
}

Sample timed(const Dataset& dataset, const std::function<void()>& work) {
  const Clock::time_point start = Clock::now();
  work();
  return {.seconds = seconds_since(start), .bytes = dataset.total_bytes()};
}

/// From the call until the records are durable and readable, in a new store.
Sample ingest_once(const Contest& contest, const Dataset& dataset, const std::string& source) {
  const Pin pin(contest.server_core());
  const Scratch scratch(contest.scratch() / "");
  const Table table = Store::open({.data = scratch / "cobble"}).value().table().value();
  Sample sample = timed(dataset, [&] { table.import({.sources = {source}}).value(); });
  check_table(table, dataset);
  return sample;
}

/// Times a program that copies files into the directory for which "DIRECTORY" stands.
Sample copy_once(const Contest& contest, const Dataset& dataset, std::vector<std::string> command) {
  const Pin pin(contest.server_core());
  const Scratch scratch(contest.scratch() / "");
  std::ranges::replace(command, std::string("DIRECTORY"), scratch / "");
  return timed(dataset, [&] {
    Process(command, contest.scratch() / "copy.log").finish();
    sync_file_system(scratch / "");
  });
}

/// With two pipelines of `MSET` and no write-ahead log, until it is flushed to disk.
Sample load_kvrocks(const Contest& contest, const PeerServer& kvrocks, const Dataset& dataset) {
  const Pin pin(contest.client_core());
  Connection control(kvrocks.endpoint);
  Sample sample = timed(dataset, [&] {
    constexpr unsigned loaders = 2;
    run_threads(loaders,
                [&](unsigned share) { fill_redis(kvrocks.endpoint, dataset, share, loaders); });
    control.call({"FLUSHMEMTABLE"});
    sync_file_system(contest.scratch() / "");
  });
  control.call({"FLUSHALL"});
  compact_kvrocks(kvrocks);
  return sample;
}

/// MinIO on loopback, holding a copy of a directory. This process's S3 settings then lead to it.
class Bucket {
 public:
  static constexpr const char* url = "s3://bench";

  Bucket(const Contest& contest, const fs::path& source) : address_("127.0.0.1:" + free_port()) {
    fs::create_directories(contest.scratch() / "minio/bench");
    server_ = std::make_unique<Process>(
        std::vector<std::string>{
            "env", "HOME=" + contest.scratch() / "", "MINIO_UPDATE=off", "MINIO_BROWSER=off",
            std::string("MINIO_ROOT_USER=") + secret, std::string("MINIO_ROOT_PASSWORD=") + secret,
            contest.options().minio, "server", "--address", address_, contest.scratch() / "minio"},
        contest.scratch() / "minio.log");
    server_->wait_until([&] { return server_->output().contains("API:"); });
    std::vector<std::string> upload = curl();
    for (const fs::directory_entry& file : fs::recursive_directory_iterator(source)) {
      if (file.is_regular_file()) {
        urls_.push_back("http://" + address_ + "/bench/" +
                        file.path().lexically_relative(source).string());
        upload.insert(upload.end(), {"--upload-file", file.path(), urls_.back()});
      }
    }
    Process(upload, contest.scratch() / "upload.log").finish();
    unsetenv("AWS_SESSION_TOKEN");
    setenv("AWS_ENDPOINT_URL_S3", ("http://" + address_).c_str(), 1);
    setenv("AWS_ACCESS_KEY_ID", secret, 1);
    setenv("AWS_SECRET_ACCESS_KEY", secret, 1);
    setenv("AWS_EC2_METADATA_DISABLED", "true", 1);
    setenv("no_proxy", "*", 1);
  }

  /// A command that lacks only the directory to download into.
  [[nodiscard]] std::vector<std::string> download() const {
    std::vector<std::string> command = curl();
    command.insert(command.end(), {"--remote-name-all", "--output-dir", "DIRECTORY"});
    command.append_range(urls_);
    return command;
  }

 private:
  static constexpr const char* secret = "cobble-bench";

  static std::vector<std::string> curl() {
    return {"curl",           "--silent",
            "--show-error",   "--fail",
            "--noproxy",      "*",
            "--parallel",     "--parallel-immediate",
            "--parallel-max", "4",
            "--aws-sigv4",    "aws:amz:us-east-1:s3",
            "--user",         std::string(secret) + ":" + secret,
            "--header",       "x-amz-content-sha256: UNSIGNED-PAYLOAD"};
  }

  std::string address_;
  std::unique_ptr<Process> server_;
  std::vector<std::string> urls_;
};

/// Has the server itself import `source`, so that all of the work falls on its core.
void import_on_server(const Contest& contest, const CobbleServer& server,
                      const std::string& source) {
  const Endpoint endpoint = server.endpoint(Protocol::http_binary);
  Process({"curl", "--silent", "--show-error", "--fail-with-body", "--noproxy", "*", "--data",
           R"({"table":")" + endpoint.table + R"(","source":)" + protocol::json_text(source) + "}",
           "http://" + endpoint.address + "/import"},
          contest.scratch() / "curl.log")
      .finish();
}

}  // namespace

void ingest(Contest& contest) {
  const Options& options = contest.options();
  const Dataset dataset = Dataset::holding(options.data_bytes / 2, options.value_bytes);
  const std::string built = contest.scratch() / "built";
  build_files(contest, dataset, built);
  print_line(std::to_string(dataset.records()) + " records of " + dataset.value_bytes().text() +
             " B");

  contest.enter("Ingest, local",
                [&](const Round&) { return ingest_once(contest, dataset, built); });
  contest.enter("Synced copy", [&](const Round&) {
    return copy_once(contest, dataset,
                     {"cp", "--recursive", "--reflink=never", built, "DIRECTORY"});
  });
  std::optional<Bucket> bucket;
  if (is_installed(options.minio) && is_installed("curl")) {
    bucket.emplace(contest, built);
    contest.enter("Ingest, S3",
                  [&](const Round&) { return ingest_once(contest, dataset, Bucket::url); });
    contest.enter("Synced download",
                  [&](const Round&) { return copy_once(contest, dataset, bucket->download()); });
  } else {
    print_line("Skipped S3: '" + options.minio + "' or curl is missing.");
  }
  const auto peers =
      start_peers(contest, {Peer::kvrocks}, Dataset(options.value_bytes, 1), options.data_bytes);
  for (const PeerServer& peer : peers) {
    contest.enter(peer.name, [&](const Round&) { return load_kvrocks(contest, peer, dataset); });
  }
  contest.measure();
  contest.compare("Ingest, local", "Synced copy", {.must = 0.7});
  contest.compare("Ingest, local", "Kvrocks", {.must = 5});
  if (bucket) {
    contest.compare("Ingest, S3", "Synced download", {.must = 0.7});
    contest.compare("Ingest, S3", "Kvrocks", {.must = 5});
  }
}

void reads_during_ingest(Contest& contest) {
  const Options& options = contest.options();
  const Dataset table = Dataset::holding(options.data_bytes / 2, options.value_bytes);
  const Dataset twice(options.value_bytes, 2 * table.records());  // It overwrites every key too.
  const Workload workload = Workload::uniform(table, options.batch_keys);
  const std::string built = contest.scratch() / "built";
  build_files(contest, twice, built);
  CobbleServer server(contest, table.total_bytes() / 2, {"--import-root", built});
  server.import(twice);

  const Traffic traffic{.connections = 16, .rate = options.traffic.rate.value_or(500)};
  print_line(workload.description() + "; half of it cached; " +
             std::to_string(std::lround(*traffic.rate)) + " batches a second");
  const Pin pin(contest.client_core());
  NetworkLoad reads(server.endpoint(Protocol::http_binary), workload, traffic,
                    server.process().id());
  const double seconds = options.seconds.value_or(0.5);
  std::uint64_t rounds = 0;
  const auto read_while = [&](const std::function<bool(const Sample&)>& going_on) {
    Sample all = reads.run({.seconds = seconds, .first_draw = scramble(++rounds)});
    while (going_on(all)) {
      all += reads.run({.seconds = seconds, .first_draw = scramble(++rounds)});
    }
    return all;
  };
  const auto ingest = [&] {
    return timed(twice, [&] { import_on_server(contest, server, built); });
  };

  Outcome idle{.name = "Reads, idle"};
  Outcome busy{.name = "Reads, during ingest"};
  Outcome alone{.name = "Ingest, alone"};
  Outcome yielding{.name = "Ingest, during reads"};
  for (unsigned round = 0; round < options.rounds; ++round) {
    alone.rounds.push_back(ingest());
    read_while([&](const Sample& so_far) {
      return so_far.bytes < 2 * table.total_bytes();
    });  // Refills the cache.
    idle.rounds.push_back(
        read_while([&](const Sample& so_far) { return so_far.seconds < 6 * seconds; }));
    std::future<Sample> ingesting = std::async(std::launch::async, ingest);
    busy.rounds.push_back(read_while([&](const Sample&) {
      return ingesting.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
    }));
    yielding.rounds.push_back(ingesting.get());
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));  // The reads are over.
  }
  print_outcomes({idle, busy, alone, yielding});
  const auto p99 = [](const Outcome& outcome) {
    return outcome.total().latency.microseconds_at(99).value();
  };
  contest.record(judge_ceiling("p99 of reads, during ingest / idle", p99(busy) / p99(idle), 1.5));
  contest.record(judge_ratio("Ingest, during reads / alone",
                             yielding.median().bytes_a_second() / alone.median().bytes_a_second(),
                             {.must = 0.25}));
}

}  // namespace cobble::bench
