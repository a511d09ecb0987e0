// Every parser that Cobble has of its own, as a function of any bytes. The seeded test and
// libFuzzer share these.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace cobble::test {

struct FuzzTarget {
  std::string name;
  std::vector<std::string> seeds;  ///< Each is accepted.
  /// Returns whether the input was accepted, and throws if a promise is broken.
  std::function<bool(std::string_view)> run;
};

/// Each keeps its files below `directory`.
std::vector<FuzzTarget> fuzz_targets(const std::string& directory);

}  // namespace cobble::test
