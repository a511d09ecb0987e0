// Every public read comes through here, so that its limits are checked once.
#pragma once

#include "base/errors.hpp"
#include "replica/reader.hpp"
#include "types/pages/operations.hpp"
#include "types/table_rules.hpp"

namespace cobble {

inline Result<void> check_query_limits(const Query& query) {
  COBBLE_TRY(check_table_name(query.table));
  const std::size_t keys = query.range ? query.range->max_keys : query.keys.size();
  if (keys > max_keys_per_read) {
    return fail(ErrorCode::too_large, "the read asks for {} keys; the limit is {}; split it", keys,
                max_keys_per_read);
  }
  if (query.range && (!query.keys.empty() || keys == 0)) {
    return fail(ErrorCode::invalid_argument,
                "a range takes the place of keys, and allows at least one");
  }
  return {};
}

/// Below this layer, leaving out the vectors is an operation like any other.
inline Query with_operation(Query query) {
  if (!query.options.vectors && query.operation.empty()) {
    query.operation = pages::without_vectors_operation;
  }
  return query;
}

inline Result<Values> checked_read(Reader& reader, const Query& query) {
  COBBLE_TRY(check_query_limits(query));
  return reader.read(with_operation(query));
}

inline void checked_read(Reader& reader, const Query& query, ReadCallback done) {
  if (const auto allowed = check_query_limits(query); !allowed) {
    done(allowed.error());
    return;
  }
  reader.read(with_operation(query), std::move(done));
}

}  // namespace cobble
