#include "types/events/events_type.hpp"

#include "base/errors.hpp"

namespace cobble {
namespace {

Error only_events() {
  return fail(ErrorCode::invalid_argument,
              "an events table takes events: write to /events/write, or import with --time");
}

class EventsType final : public TableType, public Accumulation {
 public:
  Result<void> validate(std::string_view /*raw*/) const override { return only_events(); }
  Result<std::string_view> parse(JsonReader& /*json*/, std::string& /*scratch*/) const override {
    return only_events();
  }
  /// A scan gives each event as JSON.
  std::string_view render(std::string_view raw, std::string& /*scratch*/) const override {
    return raw;
  }

  Result<Values> evaluate(std::string_view operation, const Values& values,
                          const TableOptions& /*table*/) const override {
    COBBLE_ASSIGN(std::string reply, events::evaluate(operation, values));
    const auto kept = std::make_shared<const std::string>(std::move(reply));
    return Values({{{*kept, ValueStatus::found}}, kept, values.version(), values.type(), {""}});
  }

  Result<Listing> list(std::string_view operation, KeyCursor& keys) const override {
    return events::list(operation, keys);
  }
  Result<void> merge(const Merge& job) const override { return events::merge(job); }
};

const EventsType& the_events_type() {
  static const EventsType type;
  return type;
}

}  // namespace

const TableType& events::events_type() { return the_events_type(); }

const Accumulation* accumulation_of(const TableOptions& options) {
  return options.type == ValueType::events ? &the_events_type() : nullptr;
}

Error not_by_key(std::string_view table) {
  return fail(ErrorCode::invalid_argument,
              "table {} holds events, which have no keys; use /events/... or `cobble events`",
              quote(table));
}

}  // namespace cobble
