#include "disk/external_sort.hpp"

#include "support/faulty_disk.hpp"
#include "support/test.hpp"

#include <algorithm>
#include <random>

namespace cobble::test {

TEST_CASE("an external sort is stable, keeps few files, and leaves none") {
  const std::size_t memory_bytes = GENERATE(1, 3000, 10 * mebibyte);
  using Records = std::vector<std::pair<std::string, std::string>>;
  const TemporaryDirectory directory;
  const auto files = [&] { return real_file_system().list(directory.path())->size(); };
  std::mt19937_64 random(1);
  Records added;
  Records drained;
  {
    ExternalSort sort({real_file_system(), directory.path()},
                      {.memory_bytes = memory_bytes, .runs_at_once = 3});
    for (int number = 0; number < 500; ++number) {
      added.emplace_back(random_bytes(random() % 3, random() % 20),
                         random_bytes(number % 200 == 0 ? 300'000 : random() % 100, number));
      sort.add(added.back().first, added.back().second).value();
    }
    CHECK(files() <= 12);
    CHECK((files() > 0) == (memory_bytes < mebibyte));
    sort.drain([&](std::string_view key, std::string_view payload) {
          drained.emplace_back(key, payload);
          return Result<void>();
        })
        .value();
  }
  std::ranges::stable_sort(added, {}, &Records::value_type::first);
  CHECK((drained == added));
  CHECK(files() == 0);
}

TEST_CASE("a spill's failure is reported by a later call, and leaves no file") {
  const bool cancelled = GENERATE(false, true);
  const int records = GENERATE(2, 20);  // The first spill is the last, or is not.
  const TemporaryDirectory directory;
  FaultyDisk disk(directory / "attic");
  const Path scratch = directory / "scratch";
  disk.create_directories(scratch).value();
  std::stop_source stop;
  if (cancelled) {
    stop.request_stop();
  } else {
    disk.free_space = 0;
  }
  const auto sort_all = [&]() -> Result<void> {
    ExternalSort sort({disk, scratch}, {.memory_bytes = 2000, .stop = stop.get_token()});
    for (int number = 0; number < records; ++number) {
      COBBLE_TRY(sort.add("key", std::string(600, 'p')));
    }
    return sort.drain([](std::string_view, std::string_view) { return Result<void>(); });
  };
  check_error(sort_all(), cancelled ? ErrorCode::cancelled : ErrorCode::disk_full);
  CHECK(disk.list(scratch)->empty());
}

}  // namespace cobble::test
