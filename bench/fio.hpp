// The disk itself, as fio measures it.
#pragma once

#include "contest.hpp"

#include <string>

namespace cobble::bench {

struct FioJob {
  std::string file{};
  std::string engine{};
  std::uint64_t read_bytes = 0;  ///< Rounded up to whole pages.
  std::uint64_t depth = 0;
};

/// Random direct reads, from the server's core.
Run fio_reads(const Contest& contest, const FioJob& job);

}  // namespace cobble::bench
