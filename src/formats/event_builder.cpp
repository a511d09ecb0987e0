#include "formats/event_builder.hpp"

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "formats/format.hpp"

namespace cobble {

using namespace events;

// The key begins with 16 bytes that nearly always decide its order, which makes the sort fast.
void append_sortable_event(std::string& out, const Event& event, bool has_own_id) {
  put_varint(out, 16 + event.id.size() + 1 + event.event_id.size() + 2);
  put_ordered(out, checksum(event.id));
  put_falling(out, event.time.time_since_epoch().count());
  out.append(event.id).push_back('\0');
  put_ordered_id(out, event.event_id);
  out += static_cast<char>(has_own_id);
  put_sized(out, event.items);
}

Result<void> EventBuilder::add(std::string_view sortable_events) {
  std::optional<std::int64_t> last_slice;
  for (ByteReader in(sortable_events); !in.rest().empty();) {
    const std::string_view key = in.sized();
    ByteReader time(key.substr(8));
    if (const std::int64_t slice = slice_of(read_falling(time), plan_.options.events);
        slice != last_slice) {
      slices_.insert(*(last_slice = slice));
    }
    COBBLE_TRY(sort_.add(key, in.sized()));
  }
  return {};
}

Result<void> EventBuilder::finish(const Arrange& arrange, Publisher& publisher) {
  COBBLE_ASSIGN(const Arrangement arrangement, arrange(slices_));
  RecordBlock block(plan_);
  std::size_t held_bytes = 0;
  Packer packer(
      plan_.options, arrangement,
      [&](std::uint32_t partition, std::string_view key, std::string_view value) -> Result<void> {
        COBBLE_TRY(block.add_to(partition, key, value));
        held_bytes += key.size() + value.size() + record_overhead_bytes;
        return held_bytes < 4 * chunk_bytes ? Result<void>()
                                            : (held_bytes = 0, publisher.append(block));
      });
  std::string last_key;
  std::string event_id;
  std::uint32_t twins = 0;
  COBBLE_TRY(sort_.drain([&](std::string_view key, std::string_view items) -> Result<void> {
    ByteReader in(key.substr(8));
    const std::int64_t time = read_falling(in);
    const std::string_view id = in.bytes(in.rest().find('\0'));
    in.bytes(1);
    event_id.assign(in.rest().substr(0, in.rest().size() - 2));
    std::ranges::for_each(event_id, [](char& letter) { letter = static_cast<char>(~letter); });
    if (key.back() == 0) {
      twins = key == last_key ? twins + 1 : 0;
      last_key = key;
      fmt::format_to(std::back_inserter(event_id), "{:08x}", ~twins);  // Falling, as IDs are read.
    }
    // A slice that has expired is not arranged.
    return arrangement.slices.contains(slice_of(time, plan_.options.events))
               ? packer.add(id, {{time, event_id}, items})
               : Result<void>();
  }));
  COBBLE_TRY(packer.finish());
  return publisher.append(block);
}

}  // namespace cobble
