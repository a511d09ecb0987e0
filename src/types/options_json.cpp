#include "types/options_json.hpp"

#include <cobble/limits.hpp>

#include "base/json.hpp"
#include "base/names.hpp"
#include "types/table_rules.hpp"

namespace cobble {
namespace {

constexpr auto type_names = std::to_array<Named<ValueType>>({
    {ValueType::json, "json"},
    {ValueType::text, "text"},
    {ValueType::bytes, "bytes"},
    {ValueType::pages, "pages"},
    {ValueType::events, "events"},
});

constexpr auto vector_type_names = std::to_array<Named<VectorType>>({
    {VectorType::f32, "f32"},
    {VectorType::f16, "f16"},
    {VectorType::int8, "int8"},
});

constexpr auto compression_names = std::to_array<Named<Compression>>({
    {Compression::none, "none"},
    {Compression::zstd, "zstd"},
});

Result<void> read_count(JsonReader& json, std::uint32_t& count) {
  COBBLE_ASSIGN(const std::uint64_t number, json.unsigned_integer());
  count = static_cast<std::uint32_t>(std::min<std::uint64_t>(number, UINT32_MAX));
  return {};
}

Result<void> read_seconds(JsonReader& json, std::chrono::seconds& time) {
  std::uint32_t count = 0;
  COBBLE_TRY(read_count(json, count));
  time = std::chrono::seconds(count);
  return {};
}

/// Each is ["name", "type"].
Result<void> read_key_attribute(JsonReader& json, std::vector<KeyAttribute>& attributes) {
  std::vector<std::string> pair;
  COBBLE_TRY(json.elements([&]() -> Result<void> {
    COBBLE_ASSIGN(pair.emplace_back(), json.string());
    return {};
  }));
  if (pair.size() != 2 || (pair[1] != "S" && pair[1] != "N" && pair[1] != "B")) {
    return fail(ErrorCode::invalid_argument, "a key attribute is a name and S, N or B");
  }
  attributes.push_back({pair[0], pair[1][0]});
  return {};
}

Result<void> read_setting(JsonReader& json, std::string_view name, TableRequirements& settings) {
  if (name == "type") {
    COBBLE_ASSIGN(const std::string type, json.string());
    COBBLE_ASSIGN(settings.type, parse_value_type(type));
  } else if (name == "partitions") {
    return read_count(json, settings.partitions.emplace());
  } else if (name == "key_attributes") {
    return json.elements([&] { return read_key_attribute(json, settings.key_attributes); });
  } else if (name == "compression") {
    COBBLE_ASSIGN(const std::string compression, json.string());
    COBBLE_ASSIGN(settings.compression, parse_compression(compression));
  } else if (name == "vector_type") {
    COBBLE_ASSIGN(const std::string type, json.string());
    COBBLE_ASSIGN(settings.vector_type, parse_vector_type(type));
  } else if (name == "hash_keys") {
    COBBLE_ASSIGN(settings.hash_keys, json.boolean());
  } else {
    return fail(ErrorCode::invalid_argument, "a table has no such setting");
  }
  return {};
}

Result<void> read_embeddings(JsonReader& json, Embeddings& embeddings) {
  return json.members([&](std::string_view name) -> Result<void> {
    COBBLE_ASSIGN(const std::uint64_t dimensions, json.unsigned_integer());
    embeddings.emplace(name, std::min<std::uint64_t>(dimensions, UINT32_MAX));
    return {};
  });
}

/// Nothing unless `name` is one of the settings that only `TableOptions` has.
std::optional<Result<void>> read_option(JsonReader& json, std::string_view name,
                                        TableOptions& options) {
  EventOptions& events = options.events;
  const std::map<std::string_view, std::function<Result<void>()>> readers{
      {"embeddings", [&] { return read_embeddings(json, options.embeddings); }},
      {"replicas", [&] { return read_count(json, options.replication.replicas); }},
      {"nodes",
       [&] {
         return json.elements([&]() -> Result<void> {
           COBBLE_ASSIGN(options.replication.nodes.emplace_back(), json.string());
           return {};
         });
       }},
      {"retention_s", [&] { return read_seconds(json, events.retention.emplace()); }},
      {"accept_limit_s", [&] { return read_seconds(json, events.accept_limit.emplace()); }},
      {"slice_s", [&] { return read_seconds(json, events.slice); }},
      {"bucket_s", [&] { return read_seconds(json, events.bucket); }},
      {"event_buckets", [&] { return read_count(json, events.event_buckets); }},
  };
  const auto found = readers.find(name);
  return found == readers.end() ? std::nullopt : std::optional(found->second());
}

std::string replication_members(const Replication& replication) {
  std::string nodes;
  for (const std::string& node : replication.nodes) {
    nodes.append(nodes.empty() ? "" : ",").append(json_string(node));
  }
  return fmt::format(R"("replicas":{},"nodes":[{}])", replication.replicas, nodes);
}

std::string event_members(const EventOptions& events) {
  std::string members =
      fmt::format(R"("slice_s":{},"bucket_s":{},"event_buckets":{})", events.slice.count(),
                  events.bucket.count(), events.event_buckets);
  if (events.retention) {
    members += fmt::format(R"(,"retention_s":{})", events.retention->count());
  }
  if (events.accept_limit) {
    members += fmt::format(R"(,"accept_limit_s":{})", events.accept_limit->count());
  }
  return members;
}

/// `options` is null where there may be only requirements.
Result<TableRequirements> read_settings(std::string_view json, TableOptions* options) {
  TableRequirements settings;
  JsonReader reader(json);
  COBBLE_TRY(reader.members([&](std::string_view name) -> Result<void> {
    const auto option = options != nullptr ? read_option(reader, name, *options) : std::nullopt;
    const auto read = option ? *option : read_setting(reader, name, settings);
    return read ? read : read.error().within(quote(name));
  }));
  COBBLE_TRY(check_options(settings));
  COBBLE_TRY(reader.finish());
  return settings;
}

}  // namespace

std::string_view to_string(VectorType type) { return name_of(vector_type_names, type); }

Result<VectorType> parse_vector_type(std::string_view name) {
  return parse_name(vector_type_names, name, "vector type");
}

std::string_view to_string(ValueType type) { return name_of(type_names, type); }

std::string_view to_string(Compression compression) {
  return name_of(compression_names, compression);
}

Result<ValueType> parse_value_type(std::string_view name) {
  return parse_name(type_names, name, "table type");
}

Result<Compression> parse_compression(std::string_view name) {
  return parse_name(compression_names, name, "compression");
}

std::string options_to_json(const TableOptions& options) {
  const bool has_vectors = options.type == ValueType::pages;
  std::string json = requirements_to_json(
      {.type = options.type,
       .partitions = options.partitions > 0 ? std::optional(options.partitions) : std::nullopt,
       .compression = options.compression,
       .hash_keys = options.hash_keys,
       .vector_type = has_vectors ? std::optional(options.vector_type) : std::nullopt,
       .key_attributes = options.key_attributes});
  if (has_vectors) {
    std::string members;
    for (const auto& [name, dimensions] : options.embeddings) {
      members += fmt::format("{}{}:{}", members.empty() ? "" : ",", json_string(name), dimensions);
    }
    json.insert(json.size() - 1, R"(,"embeddings":{)" + members + '}');
  }
  if (options.replication != Replication()) {
    json.insert(json.size() - 1, ',' + replication_members(options.replication));
  }
  if (options.type == ValueType::events) {
    json.insert(json.size() - 1, ',' + event_members(options.events));
  }
  return json;
}

std::string replication_to_json(const Replication& replication) {
  return '{' + replication_members(replication) + '}';
}

std::string requirements_to_json(const TableRequirements& requirements) {
  std::string json = "{";
  if (requirements.type) {
    json += fmt::format(R"("type":"{}",)", to_string(*requirements.type));
  }
  if (requirements.partitions) {
    json += fmt::format(R"("partitions":{},)", *requirements.partitions);
  }
  if (requirements.compression) {
    json += fmt::format(R"("compression":"{}",)", to_string(*requirements.compression));
  }
  if (requirements.vector_type) {
    json += fmt::format(R"("vector_type":"{}",)", to_string(*requirements.vector_type));
  }
  if (!requirements.key_attributes.empty()) {
    json += R"("key_attributes":[)";
    for (const auto& [name, type] : requirements.key_attributes) {
      json += fmt::format(R"([{},"{}"],)", json_string(name), type);
    }
    json.insert(json.size() - 1, "]");
  }
  return json + fmt::format(R"("hash_keys":{}}})", requirements.hash_keys);
}

Result<TableOptions> options_from_json(std::string_view json) {
  TableOptions options;
  COBBLE_ASSIGN(const TableRequirements settings, read_settings(json, &options));
  options = options_for_new_table(settings, std::move(options));
  COBBLE_TRY(check_options(options));
  return options;
}

Result<TableRequirements> requirements_from_json(std::string_view json) {
  return read_settings(json, nullptr);
}

}  // namespace cobble
