// The two forms of a write: /batch_write's JSON, and the binary one.
#include "base/bytes.hpp"
#include "base/errors.hpp"
#include "types/options_json.hpp"
#include "types/table_type.hpp"
#include "wire/client_side.hpp"
#include "wire/fields.hpp"

#include <array>

namespace cobble::protocol {
namespace {

constexpr std::uint8_t write_format = 1;

Error too_many_records() {
  return fail(ErrorCode::too_large,
              "too many records; the limit is {} a write; split it, or use an import",
              max_records_per_write);
}

/// Fields come in any order, and values cannot be read before the table is known. So records that
/// come first are read twice.
class BatchWriteParser {
 public:
  explicit BatchWriteParser(const OptionsLookup& options_of) : options_of_(options_of) {}

  Result<WriteRequest> parse(std::string_view text) {
    KeyEncoding encoding = KeyEncoding::utf8;
    const std::array fields{
        Field{"table", [this](JsonReader& json) { return read_table(json); }},
        Field{"records", [this](JsonReader& json) { return read_records(json); }},
        field("key_encoding", encoding),
    };
    COBBLE_TRY(read_message(text, fields, Unknown::refuse));
    if (!has_records_) {
      return fail(ErrorCode::invalid_argument, R"(a write needs "records")");
    }
    COBBLE_TRY(find_type());
    for (std::size_t index = 0; index < entries_.size(); ++index) {
      if (const auto added = add_record(entries_[index], encoding); !added) {
        return added.error().within(fmt::format(R"("records": record {})", index + 1));
      }
    }
    request_.storage = strings_.release();
    return std::move(request_);
  }

 private:
  struct Entry {
    std::optional<std::string_view> key;
    std::optional<std::string_view> value;
    bool is_url = false;
    bool value_is_raw = false;  ///< Otherwise it is still JSON.
  };

  Result<void> find_type() {
    if (type_ == nullptr) {
      COBBLE_ASSIGN(const TableOptions options, options_of_(request_.table));
      type_ = &table_type(options);
      // Should the table be made anew meanwhile, these values must not go into another type.
      request_.requirements.type = options.type;
    }
    return {};
  }

  Result<void> read_table(JsonReader& json) {
    COBBLE_TRY(read_value(json, request_.table));
    return find_type();
  }

  Result<void> read_records(JsonReader& json) {
    has_records_ = true;
    return json.elements([this, &json]() -> Result<void> {
      if (entries_.size() == max_records_per_write) {
        return too_many_records();
      }
      const auto read = read_entry(json, entries_.emplace_back());
      return read ? read : read.error().within(fmt::format("record {}", entries_.size()));
    });
  }

  Result<void> read_entry(JsonReader& json, Entry& entry) {
    bool deletes = false;
    const std::array fields{
        Field{"key", [this, &entry](JsonReader& in) { return read_key(in, entry, false); }},
        Field{"url", [this, &entry](JsonReader& in) { return read_key(in, entry, true); }},
        Field{"value", [this, &entry](JsonReader& in) { return read_entry_value(in, entry); }},
        field("delete", deletes),
    };
    COBBLE_TRY(read_fields(json, fields, Unknown::refuse));
    if (!entry.key) {
      return fail(ErrorCode::invalid_argument, R"(it needs a "key" or a "url")");
    }
    if (deletes == entry.value.has_value()) {
      return fail(ErrorCode::invalid_argument, R"(it needs either a "value" or "delete":true)");
    }
    return {};
  }

  Result<void> read_key(JsonReader& json, Entry& entry, bool is_url) {
    if (entry.key) {
      return fail(ErrorCode::invalid_argument, R"(give "key" or "url", not both)");
    }
    entry.is_url = is_url;
    COBBLE_ASSIGN(entry.key, strings_.read_string(json));
    return {};
  }

  Result<void> read_entry_value(JsonReader& json, Entry& entry) {
    if (type_ == nullptr) {
      COBBLE_ASSIGN(entry.value, json.raw());
      return {};
    }
    std::string scratch;
    COBBLE_ASSIGN(const std::string_view raw, type_->parse(json, scratch));
    entry.value = strings_.keep_if_in(scratch, raw);
    entry.value_is_raw = true;
    return {};
  }

  Result<void> add_record(Entry& entry, KeyEncoding encoding) {
    if (entry.value && !entry.value_is_raw) {
      JsonReader json(*entry.value);
      COBBLE_TRY(read_entry_value(json, entry));
    }
    COBBLE_ASSIGN(const std::string_view key, strings_.key(*entry.key, encoding, entry.is_url));
    request_.records.push_back({.key = key, .value = entry.value});
    request_.requirements.hash_keys = request_.requirements.hash_keys || entry.is_url;
    return {};
  }

  const OptionsLookup& options_of_;
  const TableType* type_ = nullptr;
  WriteRequest request_;
  StringStore strings_;
  std::vector<Entry> entries_;
  bool has_records_ = false;
};

}  // namespace

Result<WriteRequest> parse_batch_write(std::string_view json, const OptionsLookup& options_of) {
  return BatchWriteParser(options_of).parse(json);
}

std::string write_request(std::string_view table, std::span<const Record> records,
                          const TableRequirements& requirements) {
  std::string out;
  put_fixed(out, write_format);
  put_sized(out, table);
  put_sized(out, requirements_to_json(requirements));
  put_varint(out, records.size());

  constexpr std::size_t most_framing = 6;
  std::size_t bytes = out.size();
  for (const Record& record : records) {
    bytes += most_framing + record.key.size() + record.value.value_or("").size();
  }
  out.reserve(bytes);
  for (const Record& record : records) {
    put_sized(out, record.key);
    put_varint(out, record.value ? record.value->size() + 1 : 0);
    out += record.value.value_or("");
  }
  return out;
}

Result<WriteRequest> parse_write(std::string_view bytes) {
  ByteReader in(bytes);
  if (in.fixed<std::uint8_t>() != write_format) {
    return fail(ErrorCode::invalid_argument, "this is not a binary write of format {}",
                write_format);
  }
  WriteRequest request;
  request.table = in.sized();
  const std::string_view requirements = in.sized();
  const std::uint64_t count = in.varint();
  if (count > max_records_per_write) {
    return too_many_records();
  }
  request.records.resize(count);
  for (Record& record : request.records) {
    record.key = in.sized();
    if (const std::uint64_t size_and_one = in.varint(); size_and_one > 0) {
      record.value = in.bytes(size_and_one - 1);
    }
  }
  if (!in.finished()) {
    return fail(ErrorCode::invalid_argument, "the binary write is cut short or too long");
  }
  COBBLE_ASSIGN(request.requirements, requirements_from_json(requirements));
  return request;
}

}  // namespace cobble::protocol
