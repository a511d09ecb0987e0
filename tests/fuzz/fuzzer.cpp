// libFuzzer's entry. scripts/fuzz runs it, and names the target and a directory in two variables.
#include "fuzz/targets.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>

namespace {

/// Puts its seeds into the corpus. With no such target, it lists those that there are.
cobble::test::FuzzTarget chosen_target() {
  const char* const name = std::getenv("FUZZ_TARGET");
  const char* const place = std::getenv("FUZZ_DIRECTORY");
  const std::string directory = place != nullptr ? place : ".";
  const auto targets = cobble::test::fuzz_targets(directory + "/files");
  const auto found =
      std::ranges::find(targets, name != nullptr ? name : "", &cobble::test::FuzzTarget::name);
  if (found == targets.end()) {
    std::ranges::for_each(targets, [](const auto& target) { std::puts(target.name.c_str()); });
    std::fflush(stdout);
    std::_Exit(name != nullptr ? 2 : 0);
  }
  for (std::size_t index = 0; index < found->seeds.size(); ++index) {
    std::ofstream(directory + "/corpus/seed" + std::to_string(index), std::ios::binary)
        << found->seeds[index];
  }
  return *found;
}

const cobble::test::FuzzTarget& target() {
  static const cobble::test::FuzzTarget* const chosen = new auto(chosen_target());
  return *chosen;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  target();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  target().run({reinterpret_cast<const char*>(data), size});
  return 0;
}
