#include "types/table_rules.hpp"

#include <cobble/limits.hpp>

#include <cobble/events.hpp>

#include "base/ascii.hpp"
#include "base/errors.hpp"
#include "types/embeddings.hpp"
#include "types/pages/elements.hpp"

#include <algorithm>

namespace cobble {
namespace {

bool is_name_letter(char letter) {
  return is_letter_or_digit(letter) || letter == '_' || letter == '.' || letter == '-';
}

bool is_page_key(std::string_view key) {
  if (key.size() != 32) {
    return false;
  }
  unsigned digits = 0;  // Counted without branches: hex digits defeat prediction.
  for (const char letter : key) {
    digits += static_cast<unsigned>(static_cast<unsigned char>(letter - '0') < 10) +
              static_cast<unsigned>(static_cast<unsigned char>(letter - 'a') < 6);
  }
  return digits == key.size();
}

Error wrong_partitions(std::uint32_t partitions) {
  return fail(ErrorCode::invalid_argument, "a table has 1 to {} partitions, not {}", max_partitions,
              partitions);
}

Result<void> check_replication(const Replication& replication) {
  if (replication.replicas == 0 || replication.replicas > max_replicas) {
    return fail(ErrorCode::invalid_argument, "a table has 1 to {} replicas, not {}", max_replicas,
                replication.replicas);
  }
  for (const std::string& node : replication.nodes) {
    COBBLE_TRY(check_name(node, "node"));
  }
  return {};
}

Result<void> check_event_options(const TableOptions& options) {
  const EventOptions& events = options.events;
  if (options.type != ValueType::events) {
    return events == EventOptions()
               ? Result<void>()
               : fail(ErrorCode::invalid_argument,
                      "only an events table has a retention, an accept limit, slices and buckets");
  }
  if (options.hash_keys) {
    return fail(ErrorCode::invalid_argument, "an events table cannot have hashed keys");
  }
  constexpr std::chrono::days longest(36'500);
  for (const auto time : {events.retention.value_or(longest), events.accept_limit.value_or(longest),
                          events.slice, events.bucket}) {
    if (time.count() <= 0 || time > longest) {
      return fail(ErrorCode::invalid_argument,
                  "a retention, an accept limit, a slice or a bucket lasts from 1 s to {} days",
                  longest.count());
    }
  }
  if (events.event_buckets == 0 || events.event_buckets > max_event_buckets) {
    return fail(ErrorCode::invalid_argument, "a time bucket has 1 to {} event buckets, not {}",
                max_event_buckets, events.event_buckets);
  }
  return {};
}

}  // namespace

Result<void> check_table_name(std::string_view name) { return check_name(name, "table"); }

Result<void> check_name(std::string_view name, std::string_view what) {
  // Dots alone would be taken for a path by URL libraries.
  if (name.size() > max_table_name_bytes || !std::ranges::all_of(name, is_name_letter) ||
      name.find_first_not_of('.') == std::string_view::npos) {
    return fail(ErrorCode::invalid_argument,
                "{} is not a {} name: use 1 to {} letters, digits, '_', '.' or '-'", quote(name),
                what, max_table_name_bytes);
  }
  return {};
}

Result<void> check_options(const TableRequirements& requirements) {
  if (requirements.partitions == 0U) {
    return wrong_partitions(0);
  }
  return check_options(options_for_new_table(requirements, {}));
}

Result<void> check_options(const TableOptions& options) {
  if (options.partitions > max_partitions) {
    return wrong_partitions(options.partitions);
  }
  COBBLE_TRY(check_replication(options.replication));
  COBBLE_TRY(check_event_options(options));
  if (options.key_attributes.size() > 2) {
    return fail(ErrorCode::invalid_argument, "a table has at most two key attributes");
  }
  if (options.type != ValueType::pages &&
      (options.vector_type != VectorType::f32 || !options.embeddings.empty())) {
    return fail(ErrorCode::invalid_argument,
                "only a pages table has vectors, and this is a {} table", to_string(options.type));
  }
  for (const auto& [name, dimensions] : options.embeddings) {
    COBBLE_TRY(pages::check_embedding_name(name));
    COBBLE_TRY(pages::check_dimensions(dimensions));
  }
  Embeddings none;
  return add_embeddings(none, options.embeddings);
}

Result<void> check_key(std::string_view key, const TableOptions& options) {
  if (key.empty() || key.size() > max_key_bytes) {
    return fail(ErrorCode::invalid_key, "key {} has {} bytes; a key has 1 to {}", quote(key),
                key.size(), max_key_bytes);
  }
  if (options.hash_keys && !is_page_key(key)) {
    return fail(ErrorCode::invalid_key,
                "this table's keys are hashes of URLs, and {} is not one; use --hash-keys, "
                "\"urls\" or page_key()",
                quote(key));
  }
  return {};
}

Result<void> check_value_size(std::uint64_t bytes) {
  if (bytes > max_value_bytes) {
    return fail(ErrorCode::too_large, "the value has {} bytes; the limit is {} ({} MiB)", bytes,
                max_value_bytes, max_value_bytes / mebibyte);
  }
  return {};
}

Error table_not_found(std::string_view name) {
  return fail(ErrorCode::table_not_found, "there is no table {}", quote(name));
}

TableOptions options_for_new_table(const TableRequirements& required, TableOptions defaults) {
  defaults.type = required.type.value_or(required.vector_type ? ValueType::pages : defaults.type);
  defaults.vector_type = required.vector_type.value_or(defaults.vector_type);
  defaults.partitions = required.partitions.value_or(defaults.partitions);
  defaults.compression = required.compression.value_or(defaults.compression);
  defaults.hash_keys = defaults.hash_keys || required.hash_keys;
  if (!required.key_attributes.empty()) {
    defaults.key_attributes = required.key_attributes;
  }
  return defaults;
}

Result<void> check_requirements(std::string_view table, const TableOptions& options,
                                const TableRequirements& required) {
  const TableOptions wanted = options_for_new_table(required, options);
  if (wanted.type != options.type) {
    return fail(ErrorCode::conflict, "table {} has type {}, not {}; drop it or use another table",
                quote(table), to_string(options.type), to_string(wanted.type));
  }
  if (wanted.vector_type != options.vector_type) {
    return fail(
        ErrorCode::conflict,
        "table {} stores {} vectors, not {}, in every version; drop it or use another table",
        quote(table), to_string(options.vector_type), to_string(wanted.vector_type));
  }
  if (!options.key_attributes.empty() && wanted.key_attributes != options.key_attributes) {
    return fail(
        ErrorCode::conflict,
        "table {} has other key attributes, of which the first is {}; --replace can change that",
        quote(table), quote(options.key_attributes.front().name));
  }
  if (wanted.partitions != options.partitions) {
    return fail(ErrorCode::conflict,
                "table {} has {} partitions, not {}; --replace can change that", quote(table),
                options.partitions, wanted.partitions);
  }
  if (wanted.compression != options.compression) {
    return fail(ErrorCode::conflict,
                "table {} has compression {}, not {}; --replace can change that", quote(table),
                to_string(options.compression), to_string(wanted.compression));
  }
  return {};
}

}  // namespace cobble
