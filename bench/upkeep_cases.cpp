// What a store costs over time: bytes written, disk taken, files, and very many keys.
#include "cases.hpp"
#include "cluster_rig.hpp"
#include "failure.hpp"
#include "fill.hpp"
#include "servers.hpp"

#include <cobble/client.hpp>

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <atomic>
#include <filesystem>
#include <set>
#include <thread>

namespace cobble::bench {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t small_cache = 64 * mebibyte;

/// As `du` counts: hard links once.
double disk_bytes(const std::string& directory) {
  std::set<ino_t> seen;
  double bytes = 0;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(directory)) {
    struct stat status{};
    if (stat(entry.path().c_str(), &status) == 0 && seen.insert(status.st_ino).second) {
      bytes += 512.0 * static_cast<double>(status.st_blocks);
    }
  }
  return bytes;
}

std::size_t entries_in(const std::string& directory) {
  return std::distance(fs::directory_iterator(directory), {});
}

/// Until no compaction has ended for longer than the background work sleeps.
void wait_for_rest(const Client& client) {
  for (std::uint64_t before = UINT64_MAX;;) {
    const std::uint64_t now = metric(client, "cobble_compactions_total");
    if (std::exchange(before, now) == now) {
      return;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1500));
  }
}

/// The cost of one size of table, with the importer in the same process as the store.
struct KeyCost {
  double microseconds_a_key = 0;
  std::uint64_t peak_bytes = 0;
  double restart_seconds = 0;
};

KeyCost cost_of_keys(const Contest& contest, std::uint64_t count) {
  const Dataset dataset({100, 100}, count);
  const std::string data = contest.scratch() / "cobble";
  const std::string source = contest.scratch() / "records.jsonl";
  fs::remove_all(data);
  write_dataset(dataset, source);
  KeyCost cost;
  Clock::time_point start = Clock::now();
  Process importer({contest.options().cobble, "import", source, "--table", Endpoint{}.table,
                    "--data", data, "--cache", std::to_string(small_cache)},
                   contest.scratch() / "import.log");
  importer.finish();
  cost.microseconds_a_key = 1e6 * seconds_since(start) / static_cast<double>(count);
  cost.peak_bytes = importer.peak_resident_bytes();
  fs::remove(source);

  start = Clock::now();
  const CobbleServer server(contest, small_cache);
  const Table table = server.connect_client().table(Endpoint{}.table).value();
  const Key key(count / 2);
  const Values first = table.batch_get({key.text()}).value();
  cost.restart_seconds = seconds_since(start);
  dataset.check(key, first[0], Check::every_byte);
  check_table(table, dataset);
  print_line(fmt::format(
      "{} keys: {:.2f} us a key, {} MiB at most, first read {:.2f} s after a start", count,
      cost.microseconds_a_key, cost.peak_bytes / mebibyte, cost.restart_seconds));
  return cost;
}

}  // namespace

void overwrites(Contest& contest) {
  const Dataset dataset =
      Dataset::holding(contest.options().data_bytes / 4, contest.options().value_bytes);
  const auto live_bytes = static_cast<double>(dataset.total_bytes());
  const std::string data = contest.scratch() / "cobble";
  CobbleServer server(contest, small_cache);
  const Client client = server.connect_client();
  server.import(dataset);
  wait_for_rest(client);
  const std::string io = read_file(fmt::format("/proc/{}/io", server.process().id()));
  contest.record(judge_ceiling("Bytes written / bytes of a first load",
                               std::stod(text_after(io, "\nwrite_bytes:")) / live_bytes, 1.1));

  const std::string source = contest.scratch() / "changes.jsonl";
  const Table table = client.table(Endpoint{}.table).value();
  double peak = 0;
  for (std::uint64_t round = 0; round < 20; ++round) {
    // Another tenth is spared each time, so that every old file keeps some live records.
    const Descriptor changes = Descriptor::create(source);
    for (std::uint64_t record = 0; record < dataset.records(); ++record) {
      if (const Key key(record); below(10, scramble((round << 40U) + record)) != 0) {
        changes.write(
            fmt::format("{{\"key\":\"{}\",\"value\":{}}}\n", key.text(), dataset.value(key)));
      }
    }
    table.import({.sources = {source}}).value();
    peak = std::max(peak, disk_bytes(data));
    throw_if_interrupted();
  }
  wait_for_rest(client);
  check_table(table, dataset);
  print_line(fmt::format("{} records; at most {:.2f}x the live data right after an import",
                         dataset.records(), peak / live_bytes));
  contest.record(judge_ceiling("Disk at rest / live data", disk_bytes(data) / live_bytes, 2));
}

void one_key_writes(Contest& contest) {
  const Dataset dataset({100, 100}, (contest.options().data_bytes * 100'000 / gibibyte) + 1);
  CobbleServer server(contest, small_cache);
  constexpr rlim_t descriptors = 1024;
  const rlimit limit{.rlim_cur = descriptors, .rlim_max = descriptors};
  must(prlimit(server.process().id(), RLIMIT_NOFILE, &limit, nullptr),
       "limit the server's descriptors");
  const Client client = server.connect_client();
  const Table table = client.create_table(Endpoint{}.table).value();

  constexpr unsigned writers = 8;
  std::atomic<std::uint64_t> next = 0;
  std::size_t most_files = 0;
  std::size_t most_descriptors = 0;
  const Clock::time_point start = Clock::now();
  run_threads(writers, [&](unsigned writer) {
    for (std::uint64_t record = next++; record < dataset.records(); record = next++) {
      const Key key(record);
      table.put(key.text(), dataset.value(key)).value();
      if (writer == 0 && record % 16 == 0) {
        most_files = std::max(most_files, entries_in(contest.scratch() / "cobble/objects"));
        most_descriptors = std::max(most_descriptors,
                                    entries_in(fmt::format("/proc/{}/fd", server.process().id())));
      }
      throw_if_interrupted();
    }
  });
  const double seconds = seconds_since(start);
  wait_for_rest(client);
  check_table(table, dataset);
  print_line(fmt::format("{} writes by {} writers: {:.0f} a second, in {} commits",
                         dataset.records(), writers,
                         static_cast<double>(dataset.records()) / seconds,
                         metric(client, "cobble_write_commits_total")));
  contest.record({"Batch files at most", std::to_string(most_files)});
  contest.record({"Batch files at rest", std::to_string(table.info().value().files)});
  contest.record(
      {"Descriptors at most", std::to_string(most_descriptors), "under a limit of 1,024"});
}

void many_keys(Contest& contest) {
  const std::uint64_t count = (contest.options().data_bytes * 2'000'000 / gibibyte) + 1;
  const KeyCost few = cost_of_keys(contest, count);
  const KeyCost many = cost_of_keys(contest, 10 * count);
  contest.record({"Time a key, at 10 times the keys",
                  fmt::format("{:.2f}x", many.microseconds_a_key / few.microseconds_a_key)});
  contest.record({"Peak memory, at 10 times the keys",
                  fmt::format("{:.2f}x", static_cast<double>(many.peak_bytes) /
                                             static_cast<double>(few.peak_bytes))});
  contest.record(
      {"From a start to the first read", fmt::format("{:.2f} s", many.restart_seconds),
       many.restart_seconds <= 2 ? "must stay within 2 s: met" : "must stay within 2 s: MISSED"});
}

}  // namespace cobble::bench
