#include "fio.hpp"

#include "failure.hpp"
#include "process.hpp"

#include <cmath>
#include <sstream>

namespace cobble::bench {
namespace {

Sample read_terse_report(const std::string& output) {
  constexpr std::size_t kibibytes_read = 5;
  constexpr std::size_t milliseconds_reading = 8;
  std::istringstream line("3;" + text_after(output, "3;fio-"));
  std::vector<std::string> fields;
  for (std::string field; std::getline(line, field, ';');) {
    fields.push_back(field);
  }
  if (fields.size() <= milliseconds_reading) {
    throw Failure("cannot understand fio's report: " + output);
  }
  return {.seconds = std::stod(fields[milliseconds_reading]) / 1000,
          .bytes = std::stoull(fields[kibibytes_read]) * kibibyte};
}

}  // namespace

Run fio_reads(const Contest& contest, const FioJob& job) {
  return [&contest, job](const Round& round) {
    constexpr std::uint64_t page = 4 * kibibyte;
    const Pin pin(contest.server_core());
    // A colon would part two names.
    std::string file;
    for (const char letter : job.file) {
      file.append(letter == ':' ? "\\" : "").append(1, letter);
    }
    Process fio({"env",
                 huge_heap_variable,
                 contest.options().fio,
                 "--name=reads",
                 "--readonly",
                 "--thread",
                 "--filename=" + file,
                 "--rw=randread",
                 "--direct=1",
                 "--norandommap",
                 "--randrepeat=0",
                 "--ioengine=" + job.engine,
                 "--blockalign=4096",
                 "--bs=" + std::to_string((job.read_bytes + page - 1) / page * page),
                 "--iodepth=" + std::to_string(job.depth),
                 "--iodepth_batch_submit=" + std::to_string(job.depth),
                 "--iodepth_batch_complete_max=" + std::to_string(job.depth),
                 "--time_based",
                 "--runtime=" + std::to_string(std::lround(round.seconds * 1000) + 1) + "ms",
                 "--output-format=terse",
                 "--terse-version=3"},
                contest.scratch() / "fio.log");
    return read_terse_report(fio.finish());
  };
}

}  // namespace cobble::bench
