#include "catalog/snapshot.hpp"

#include "base/json.hpp"
#include "base/names.hpp"
#include "types/options_json.hpp"
#include "types/table_rules.hpp"

#include <fmt/ranges.h>

#include <map>
#include <set>

namespace cobble {
namespace {

constexpr std::uint64_t manifest_format = 1;

constexpr auto role_names = std::to_array<Named<Role>>({
    {Role::prepared, "prepared"},
    {Role::loaded, "loaded"},
    {Role::current, "current"},
    {Role::previous, "previous"},
});

Error invalid(std::string_view what) { return fail(ErrorCode::corrupt, "{}", what); }

/// It becomes part of a path.
bool is_object_name(std::string_view name) {
  return name.ends_with(".batch") && check_table_name(name).ok();
}

Result<BatchObject> read_file(JsonReader& json) {
  BatchObject file;
  std::map<std::string, std::uint64_t> numbers;
  COBBLE_TRY(json.members([&](std::string_view name) -> Result<void> {
    if (name == "object") {
      COBBLE_ASSIGN(file.object, json.string());
    } else {
      COBBLE_ASSIGN(numbers[std::string(name)], json.unsigned_integer());
    }
    return {};
  }));
  if (!is_object_name(file.object) || numbers["partition"] >= max_partitions) {
    return invalid("it lists an invalid file");
  }
  file.summary = {.partition = static_cast<std::uint32_t>(numbers["partition"]),
                  .records = numbers["records"],
                  .deletes = numbers["deletes"],
                  .directory_offset = numbers["directory_offset"],
                  .file_bytes = numbers["bytes"]};
  return file;
}

Result<void> read_member(JsonReader& json, std::string_view name, Snapshot::Contents& contents) {
  Version& version = contents.version;
  if (name == "table") {
    COBBLE_ASSIGN(version.table, json.string());
  } else if (name == "version") {
    COBBLE_ASSIGN(version.number, json.unsigned_integer());
  } else if (name == "role") {
    COBBLE_ASSIGN(const std::string role, json.string());
    COBBLE_ASSIGN(version.role, parse_name(role_names, role, "role"));
  } else if (name == "options") {
    COBBLE_ASSIGN(const std::string_view options, json.raw());
    COBBLE_ASSIGN(version.options, options_from_json(options));
  } else if (name == "state") {
    return json.members([&](std::string_view row) -> Result<void> {
      std::string& value = contents.state[std::string(row)];
      COBBLE_ASSIGN(value, json.string());
      return {};
    });
  } else if (name == "files") {
    return json.elements([&]() -> Result<void> {
      COBBLE_ASSIGN(contents.files.emplace_back(), read_file(json));
      return {};
    });
  } else {
    return fail(ErrorCode::corrupt, "it has an unknown field {}", quote(name));
  }
  return {};
}

Result<Snapshot::Contents> read_version(JsonReader& json) {
  Snapshot::Contents contents;
  COBBLE_TRY(
      json.members([&](std::string_view name) { return read_member(json, name, contents); }));
  COBBLE_TRY(check_table_name(contents.version.table));
  if (contents.version.options.partitions == 0) {
    return invalid("it has a table with no partitions");
  }
  for (BatchObject& file : contents.files) {
    file.summary.partitions = contents.version.options.partitions;
    if (file.summary.partition >= file.summary.partitions) {
      return invalid("it lists a file of a partition that its table lacks");
    }
  }
  return contents;
}

/// With its comma, or empty.
std::string state_member(const StateRows& state) {
  std::string rows;
  for (const auto& [name, value] : state) {
    rows += fmt::format("{}{}:{}", rows.empty() ? "" : ",", json_string(name), json_string(value));
  }
  return rows.empty() ? rows : R"("state":{)" + rows + "},";
}

Result<void> check_roles(const Snapshot& snapshot) {
  std::set<std::pair<std::string, Role>> roles;
  for (const auto& [version, files, state] : snapshot.versions) {
    if (!roles.emplace(version.table, version.role).second) {
      return invalid("it gives a table two versions with one role");
    }
  }
  for (const auto& [table, role] : roles) {
    if (!roles.contains({table, Role::current})) {
      return invalid("it has a table with no current version");
    }
  }
  return {};
}

}  // namespace

std::vector<BatchObject> Snapshot::objects() const {
  std::vector<BatchObject> distinct;
  std::set<std::string_view> seen;
  for (const Contents& contents : versions) {
    for (const BatchObject& file : contents.files) {
      if (seen.insert(file.object).second) {
        distinct.push_back(file);
      }
    }
  }
  return distinct;
}

std::string snapshot_to_json(const Snapshot& snapshot) {
  std::vector<std::string> versions;
  for (const auto& [version, files, state] : snapshot.versions) {
    std::vector<std::string> lines;
    lines.reserve(files.size());
    for (const auto& [object, summary] : files) {
      lines.push_back(fmt::format(
          R"({{"object":{},"partition":{},"records":{},"deletes":{},"directory_offset":{},"bytes":{}}})",
          json_string(object), summary.partition, summary.records, summary.deletes,
          summary.directory_offset, summary.file_bytes));
    }
    versions.push_back(fmt::format(
        "{{\"table\":{},\"version\":{},\"role\":\"{}\",\"options\":{},{}\"files\":[\n{}]}}",
        json_string(version.table), version.number, name_of(role_names, version.role),
        options_to_json(version.options), state_member(state), fmt::join(lines, ",\n")));
  }
  return fmt::format("{{\"format\":{},\"last_commit\":{},\"versions\":[\n{}]}}\n", manifest_format,
                     static_cast<std::uint64_t>(snapshot.last_commit), fmt::join(versions, ",\n"));
}

Result<Snapshot> snapshot_from_json(std::string_view json) {
  Snapshot snapshot;
  std::uint64_t format = 0;
  JsonReader reader(json);
  COBBLE_TRY(reader.members([&](std::string_view name) -> Result<void> {
    if (name == "format") {
      COBBLE_ASSIGN(format, reader.unsigned_integer());
      return format == manifest_format ? Result<void>()
                                       : fail(ErrorCode::unsupported_format,
                                              "it has format version {}, and this release reads "
                                              "version {}; upgrade Cobble",
                                              format, manifest_format);
    }
    if (name == "last_commit") {
      COBBLE_ASSIGN(const std::uint64_t number, reader.unsigned_integer());
      snapshot.last_commit = WriteToken{number};
      return {};
    }
    if (name != "versions") {
      return fail(ErrorCode::corrupt, "it has an unknown field {}", quote(name));
    }
    return reader.elements([&]() -> Result<void> {
      COBBLE_ASSIGN(snapshot.versions.emplace_back(), read_version(reader));
      return {};
    });
  }));
  COBBLE_TRY(reader.finish());
  if (format == 0) {
    return invalid("it names no format");
  }
  COBBLE_TRY(check_roles(snapshot));
  return snapshot;
}

}  // namespace cobble
