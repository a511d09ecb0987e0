#include <cobble/table.hpp>

#include "api/backend.hpp"
#include "api/checked_read.hpp"
#include "types/pages/operations.hpp"

#include <ranges>

namespace cobble {
namespace {

Result<Selection> decoded(Result<Values> results) {
  return results ? Selection::decode(std::move(results).value()) : results.error();
}

}  // namespace

Result<Selection> Table::select(std::span<const std::string_view> keys,
                                const SelectOptions& options) const {
  COBBLE_ASSIGN(const std::string operation, pages::select_operation(options));
  return decoded(checked_read(
      *backend_, {.table = name_, .keys = keys, .options = options.read, .operation = operation}));
}

Result<Selection> Table::select(std::span<const std::string> keys,
                                const SelectOptions& options) const {
  return select(std::ranges::to<std::vector<std::string_view>>(keys), options);
}

Result<Selection> Table::select(std::initializer_list<std::string_view> keys,
                                const SelectOptions& options) const {
  return select(std::span(keys), options);
}

void Table::select(std::span<const std::string_view> keys, const SelectOptions& options,
                   SelectCallback done) const {
  const Result<std::string> operation = pages::select_operation(options);
  if (!operation) {
    done(operation.error());
    return;
  }
  checked_read(
      *backend_, {.table = name_, .keys = keys, .options = options.read, .operation = *operation},
      [done = std::move(done)](Result<Values> results) { done(decoded(std::move(results))); });
}

}  // namespace cobble
