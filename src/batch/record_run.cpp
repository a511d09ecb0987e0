#include "batch/record_run.hpp"

#include "base/bytes.hpp"

namespace cobble {

void RecordRun::add(std::string_view key, std::optional<StoredValue> value, std::string_view stored,
                    Origin origin) {
  if (value) {
    if (!value->is_small()) {
      values.resize(round_up(values.size(), value_alignment));
    }
    value->offset = values.size();
    values += stored;
  }
  entries.push_back({.key_offset = static_cast<std::uint32_t>(keys.size()),
                     .key_size = static_cast<std::uint32_t>(key.size()),
                     .value = value,
                     .origin = origin});
  keys += key;
}

void RecordRun::clear() {
  // A huge value must not leave its memory behind in each partition's run.
  if (values.capacity() > mebibyte) {
    std::string().swap(values);
  }
  keys.clear();
  values.clear();
  entries.clear();
}

}  // namespace cobble
