#include "replica/index.hpp"

#include <cobble/limits.hpp>

#include "support/test.hpp"
#include "types/accumulation.hpp"

#include <rocksdb/iostats_context.h>

#include <map>
#include <random>

namespace cobble::test {

TEST_CASE("a lookup that may not wait reads no file, and says only what is true") {
  const TemporaryDirectory directory;
  constexpr std::uint64_t keys = 40'000;
  const auto key = [](std::uint64_t number) { return "k" + std::to_string(number); };
  {
    const auto index = Index::open(directory.path(), mebibyte).value();
    IndexBatch batch;
    for (std::uint64_t number = 0; number < keys; number += 2) {
      batch.put(key(number), std::string(200, 'v'));
    }
    index->write(batch).value();
    index->reclaim("k").value();  // Moves them into a file of the last level.
  }
  const std::uint64_t cache_bytes = GENERATE(1U, 64U, 16'384U) * kibibyte;
  const auto index = Index::open(directory.path(), cache_bytes).value();
  std::mt19937_64 random(1);
  std::uint64_t wrong = 0;
  std::map<Waiting, std::uint64_t> answered;
  std::map<Waiting, std::uint64_t> bytes_read;
  for (int turn = 0; turn < 2000; ++turn) {
    const std::uint64_t number = random() % keys;
    const bool exists = number % 2 == 0;
    const Waiting waiting = turn % 4 == 3 ? Waiting::allowed : Waiting::forbidden;
    rocksdb::get_iostats_context()->Reset();
    index->get(std::vector{key(number)}, waiting, [&](std::size_t, const Index::Lookup& lookup) {
      wrong += lookup.value().has_value() == exists ? 0 : 1;
      ++answered[waiting];
    });
    bool found = false;
    const auto seek = [&](KeyCursor& cursor) {
      found = cursor.seek(std::to_string(number)) == std::to_string(number);
      return Result<void>();
    };
    wrong += index->walk("k", waiting, seek).value() && found != exists ? 1 : 0;
    bytes_read[waiting] += rocksdb::get_iostats_context()->bytes_read;
  }
  CHECK(wrong == 0);
  CHECK(bytes_read[Waiting::forbidden] == 0);
  CHECK(bytes_read[Waiting::allowed] > 0);
  CHECK(answered[Waiting::allowed] == 500);
  CHECK((cache_bytes < mebibyte || answered[Waiting::forbidden] > 750));
}

}  // namespace cobble::test
