// A brief, seeded run of the fuzz targets, which the sanitized builds make strict.
#include "fuzz/targets.hpp"
#include "support/test.hpp"

#include <random>

namespace cobble::test {
namespace {

std::string mutated(std::string bytes, std::mt19937& dice) {
  for (std::size_t changes = 1 + (dice() % 3); changes > 0 && !bytes.empty(); --changes) {
    const std::size_t at = dice() % bytes.size();
    const std::size_t size = 1 + (dice() % 9);
    switch (dice() % 6) {
      case 0: bytes[at] = static_cast<char>(bytes[at] ^ (1 << (dice() % 8))); break;
      case 1: bytes.erase(at, size); break;
      case 2: bytes.insert(at, bytes.substr(dice() % bytes.size(), size)); break;
      case 3: bytes.replace(at, size, size, "\xff\x7f\x80\x39"[dice() % 4]); break;
      case 4: bytes.resize(at); break;
      default: bytes[at] = bytes[dice() % bytes.size()];
    }
  }
  return bytes;
}

}  // namespace

TEST_CASE("every parser accepts its seeds, and refuses or survives what is made of them") {
  const TemporaryDirectory directory;
  for (const FuzzTarget& target : fuzz_targets(directory.path())) {
    INFO(target.name);
    std::mt19937 dice(1);
    int refused = 0;
    for (const std::string& seed : target.seeds) {
      CHECK(target.run(seed));
      for (int turn = 0; turn < 1500; ++turn) {
        refused += target.run(mutated(seed, dice)) ? 0 : 1;
      }
    }
    CHECK(refused > 0);
  }
}

}  // namespace cobble::test
