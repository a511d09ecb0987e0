// What a read returns.
#pragma once

#include <cobble/result.hpp>
#include <cobble/table_options.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cobble {

enum class ValueStatus : std::uint8_t {
  found,
  missing,
  unavailable,  ///< Only in a partial read: the key may exist, but could not be read.
};

/// One result for each key asked, in order, all from one version of a table.
///
/// It owns what its views point to: they outlive later writes, eviction and the store itself.
/// They are usually the cache's own memory, which cannot be reused until every copy of this object
/// is gone, so copy out what you keep for long.
class Values {
 public:
  struct Slot {
    std::string_view bytes;
    ValueStatus status = ValueStatus::missing;
  };

  struct Contents {
    std::vector<Slot> slots{};
    std::shared_ptr<const void> owner{};  ///< Keeps the slots' bytes alive.
    std::uint64_t version = 0;
    ValueType type = ValueType::bytes;
    std::vector<std::string> keys{};
  };

  Values() = default;
  explicit Values(Contents contents) : contents_(std::move(contents)) {}

  [[nodiscard]] std::size_t size() const { return contents_.slots.size(); }
  [[nodiscard]] bool empty() const { return contents_.slots.empty(); }

  /// The raw value, not copied. Nothing where the key is missing or unavailable.
  std::optional<std::string_view> operator[](std::size_t index) const {
    const Slot& slot = contents_.slots[index];
    return slot.status == ValueStatus::found ? std::optional(slot.bytes) : std::nullopt;
  }
  [[nodiscard]] ValueStatus status(std::size_t index) const {
    return contents_.slots[index].status;
  }

  [[nodiscard]] std::uint64_t version() const { return contents_.version; }
  [[nodiscard]] ValueType type() const { return contents_.type; }
  /// The keys that a range read found, one for each result. Empty for a read by keys.
  [[nodiscard]] const std::vector<std::string>& keys() const { return contents_.keys; }

 private:
  Contents contents_;
};

/// Called exactly once: before the read returns if memory could answer it, otherwise on a thread of
/// the library. It must not block, throw, or destroy the last handle of its store or client.
using ReadCallback = std::function<void(Result<Values>)>;

}  // namespace cobble
