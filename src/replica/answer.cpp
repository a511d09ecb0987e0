#include "replica/answer.hpp"

#include "base/errors.hpp"
#include "types/table_type.hpp"

namespace cobble {
namespace {

Values::Slot slot_of(const Pin& pin) {
  if (!pin) {
    return {.bytes = {}, .status = ValueStatus::unavailable};
  }
  return {.bytes = pin->value(), .status = pin->found ? ValueStatus::found : ValueStatus::missing};
}

}  // namespace

std::vector<Cache::Miss> Answer::begin(const std::shared_ptr<Cache>& cache, VersionId version,
                                       std::span<const std::string_view> keys) {
  held_ = std::make_shared<Pins>(Pins{cache, std::vector<Pin>(keys.size())});
  std::vector<Cache::Miss> misses = cache->find(version, keys, held_->pins);
  slots_.reserve(keys.size());
  for (const Pin& pin : held_->pins) {
    cached_bytes_ += slots_.emplace_back(slot_of(pin)).bytes.size();
  }
  return misses;
}

void Answer::settle(std::size_t index, Pin pin) {
  slots_[index] = slot_of(pin);
  held_->pins[index] = std::move(pin);
}

Result<Values> Answer::finish(const LocalVersion& local, std::string_view operation,
                              std::vector<std::string> keys) && {
  const Version& version = local.version;
  Values values({.slots = std::move(slots_),
                 .owner = std::move(held_),
                 .version = version.number,
                 .type = version.options.type,
                 .keys = std::move(keys)});
  if (operation.empty()) {
    return values;
  }
  return table_type(version.options).evaluate(operation, values, *local.options());
}

Result<void> check_read_size(std::uint64_t bytes, std::uint64_t limit) {
  if (bytes > limit) {
    return fail(
        ErrorCode::too_large,
        "the values asked for have at least {} bytes; the limit for one read is {}; ask for "
        "fewer keys",
        bytes, limit);
  }
  return {};
}

}  // namespace cobble
