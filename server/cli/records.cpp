// get, delete and export.
#include <cobble/protocol.hpp>

#include "cli/actions.hpp"
#include "cli/console.hpp"

namespace cobble::cli {
namespace {

Result<std::vector<std::string>> stored_keys(const Settings& settings) {
  std::vector<std::string> keys;
  for (const std::string& operand : settings.operands) {
    COBBLE_ASSIGN(const std::string key, decode_key(operand, settings.key_encoding));
    keys.push_back(settings.requirements.hash_keys ? page_key(key) : key);
  }
  return keys;
}

/// A reply is JSON, which cannot hold other bytes.
Result<void> check_printable(const std::string& key) {
  const std::string request = R"({"keys":[)" + protocol::json_text(key) + "]}";
  const auto parsed = protocol::parse_batch_get(request);
  if (parsed && parsed->keys.front() != key) {
    return Error{ErrorCode::invalid_key, "key " + protocol::quoted(key) +
                                             " is not UTF-8; spell it with --key-encoding hex"};
  }
  return {};
}

}  // namespace

Result<void> get_keys(const Settings& settings) {
  COBBLE_ASSIGN(const auto keys, stored_keys(settings));
  const protocol::ReadRequest request{
      .table = settings.table,
      .keys = {keys.begin(), keys.end()},
      .key_encoding = settings.requirements.hash_keys ? KeyEncoding::utf8 : settings.key_encoding};
  for (const std::string& key : keys) {
    COBBLE_TRY(check_printable(encode_key(key, request.key_encoding)));
  }
  COBBLE_ASSIGN(const Table table, open_table(settings));
  COBBLE_ASSIGN(Values values, table.batch_get(keys));
  Result<void> printed;
  bool line_ended = false;
  protocol::json_reply(request, std::move(values)).drain([&](std::string_view piece) {
    if (printed) {
      printed = print(piece);
      line_ended = piece.ends_with('\n');
    }
  });
  return printed && !line_ended ? print("\n") : printed;
}

Result<void> delete_keys(const Settings& settings) {
  COBBLE_ASSIGN(const auto keys, stored_keys(settings));
  std::vector<Record> deletes;
  deletes.reserve(keys.size());
  for (const std::string& key : keys) {
    deletes.push_back({.key = key});
  }
  COBBLE_ASSIGN(const Table table, open_table(settings));
  COBBLE_TRY(table.write(deletes));
  return print_line("deleted " + describe_count(keys.size(), "key") + " from " + table.name());
}

Result<void> export_table(const Settings& settings) {
  COBBLE_ASSIGN(const Table table, open_table(settings));
  return table.export_json(print);
}

}  // namespace cobble::cli
