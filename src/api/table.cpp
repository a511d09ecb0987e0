#include <cobble/table.hpp>

#include "api/backend.hpp"
#include "api/checked_read.hpp"
#include "base/clock.hpp"
#include "events/reading.hpp"

#include <ranges>

namespace cobble {
namespace {

Result<void> check_write_limits(std::span<const Record> records) {
  if (records.size() > max_records_per_write) {
    return fail(ErrorCode::too_large,
                "the write has {} records; the limit is {}; split it, or import", records.size(),
                max_records_per_write);
  }
  std::uint64_t bytes = 0;
  for (const Record& record : records) {
    COBBLE_TRY(check_key(record.key, {}));
    const std::size_t value_bytes = record.value.value_or("").size();
    if (const auto allowed = check_value_size(value_bytes); !allowed) {
      return allowed.error().within("key " + quote(record.key));
    }
    bytes += record.key.size() + value_bytes;
  }
  if (bytes > max_write_bytes) {
    return fail(ErrorCode::too_large,
                "the write has {} bytes; the limit is {}; split it, or import", bytes,
                max_write_bytes);
  }
  return {};
}

}  // namespace

Table::Table(std::shared_ptr<Backend> backend, std::string name)
    : backend_(std::move(backend)), name_(std::move(name)) {}

Result<TableInfo> Table::info() const { return backend_->table_info(name_); }

Result<TableOptions> Table::options() const { return backend_->table_options(name_); }

std::optional<TableOptions> Table::known_options() const {
  return backend_->known_table_options(name_);
}

Result<Values> Table::batch_get(std::span<const std::string_view> keys,
                                const ReadOptions& options) const {
  return checked_read(*backend_, {.table = name_, .keys = keys, .options = options});
}

Result<Values> Table::batch_get(std::span<const std::string> keys,
                                const ReadOptions& options) const {
  return batch_get(std::ranges::to<std::vector<std::string_view>>(keys), options);
}

Result<Values> Table::batch_get(std::initializer_list<std::string_view> keys,
                                const ReadOptions& options) const {
  return batch_get(std::span(keys), options);
}

void Table::batch_get(std::span<const std::string_view> keys, const ReadOptions& options,
                      ReadCallback done) const {
  checked_read(*backend_, {.table = name_, .keys = keys, .options = options}, std::move(done));
}

Result<WriteToken> Table::write(std::span<const Record> records,
                                const TableRequirements& requirements) const {
  COBBLE_TRY(check_write_limits(records));
  COBBLE_TRY(check_options(requirements));
  return backend_->write(name_, records, requirements);
}

Result<WriteToken> Table::write(std::initializer_list<Record> records,
                                const TableRequirements& requirements) const {
  return write(std::span(records), requirements);
}

Result<WriteToken> Table::put(std::string_view key, std::string_view value) const {
  return write({Record{key, value}});
}

Result<WriteToken> Table::remove(std::string_view key) const { return write({Record{.key = key}}); }

Result<void> Table::scan(const Visitor& visit) const {
  COBBLE_ASSIGN(const TableInfo table, info());
  const ReadOptions options{.version = table.version, .fill_cache = false};
  if (table.options.type == ValueType::events) {
    events::Asker asker(*backend_, name_, table.options, options);
    return events::scan_table(asker, EventTime(SystemClock().now()).time_since_epoch().count(),
                              visit);
  }
  for (std::uint32_t partition = 0; partition < table.options.partitions; ++partition) {
    for (std::string start;;) {
      const KeyRange range{.partition = partition, .start = start};
      COBBLE_ASSIGN(const Values values,
                    checked_read(*backend_, {.table = name_, .range = range, .options = options}));
      if (values.empty()) {
        break;
      }
      for (std::size_t index = 0; index < values.size(); ++index) {
        if (const auto value = values[index]) {
          COBBLE_TRY(visit(values.keys()[index], *value));
        }
      }
      start = values.keys().back() + '\0';
    }
  }
  return {};
}

}  // namespace cobble
