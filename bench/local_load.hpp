// The load generator for libraries: threads that each read one batch after another.
#pragma once

#include "sample.hpp"
#include "workload.hpp"

#include <functional>
#include <optional>
#include <span>
#include <string_view>

namespace cobble::bench {

/// Reads the keys, shows the values to `inspect` while it holds them, and lets them go.
using Inspect = std::function<void(std::span<const std::optional<std::string_view>>)>;
using ReadBatch =
    std::function<void(std::span<const std::string_view> keys, const Inspect& inspect)>;

/// Each thread calls a copy of `read` of its own, which may therefore keep buffers.
/// A latency covers the read, the check of its values, and their release.
Sample run_local_load(const ReadBatch& read, const Workload& workload, unsigned threads,
                      const Round& round);

}  // namespace cobble::bench
