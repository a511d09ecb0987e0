#include "base/json.hpp"
#include "base/text.hpp"
#include "support/test.hpp"
#include "wire/client_side.hpp"

namespace cobble::protocol {
namespace {

using namespace std::literals;
using test::check_error;

constexpr Values::Slot missing{.bytes = {}, .status = ValueStatus::missing};
constexpr Values::Slot unavailable{.bytes = {}, .status = ValueStatus::unavailable};

Values::Slot found(std::string_view bytes) { return {bytes, ValueStatus::found}; }

Values values_of(ValueType type, std::vector<Values::Slot> slots) {
  return Values({.slots = std::move(slots), .version = 7, .type = type});
}

std::string whole(Body body) {
  std::string text;
  std::move(body).drain([&text](std::string_view piece) { text += piece; });
  return text;
}

Result<WriteRequest> parse_for(ValueType type, std::string_view json) {
  return parse_batch_write(json, [type](std::string_view) { return TableOptions{.type = type}; });
}

TEST_CASE("a batch_get is read whatever the order of its fields") {
  const auto read = parse_batch_get(R"({"keys":["00fF","61"],"after":"12","deadline_ms":5,)"
                                    R"("partial":true,"key_encoding":"hex","table":"t"})")
                        .value();
  CHECK(read.table == "t");
  CHECK(read.keys == std::vector{"\0\xff"sv, "a"sv});
  CHECK(read.options.partial);
  CHECK(read.options.deadline == 5ms);
  CHECK(read.options.after == WriteToken{12});

  const auto plain = parse_batch_get(
                         "\xEF\xBB\xBF"
                         R"({"keys":["a\nb","\u00e9",""],"after":null})")
                         .value();
  CHECK(plain.table == "default");
  CHECK(plain.keys == std::vector{"a\nb"sv, "\xC3\xA9"sv, ""sv});
  CHECK(parse_batch_get(R"({"urls":["u"]})")->keys[0] == page_key("u"));
}

TEST_CASE("a bad batch_get is refused by the name of its field") {
  const auto refused = [](std::string_view json, std::string_view words) {
    check_error(parse_batch_get(json), ErrorCode::invalid_argument, words);
  };
  refused(R"({"key":["a"]})", R"(unknown field "key")");
  refused(R"({"keys":["a"],"keys":["b"]})", R"("keys" is given twice)");
  refused(R"({"keys":["a"],"urls":["b"]})", "not both");
  refused(R"({"table":"t"})", R"(needs "keys")");
  refused(R"({"keys":[1]})", R"("keys": expected a string)");
  refused(R"({"keys":[],"deadline_ms":-1})", "deadline_ms");
  refused(R"({"keys":[],"after":"soon"})", "not the token of a write");
  check_error(parse_batch_get(R"({"keys":["zz"],"key_encoding":"hex"})"), ErrorCode::invalid_key);
  check_error(parse_batch_get(R"({"keys":[]} x)"), ErrorCode::invalid_json);
}

TEST_CASE("a batch_write's values are read by their table's type, named before or after them") {
  const std::string records = R"("records":[{"key":"a","value":"AP8="},{"url":"u","delete":true}])";
  const std::string json = GENERATE(true, false) ? R"({"table":"t",)" + records + "}"
                                                 : "{" + records + R"(,"table":"t"})";
  CHECK(parse_for(ValueType::json, json)->records[0].value == R"("AP8=")");
  CHECK(parse_for(ValueType::text, json)->records[0].value == "AP8=");

  const WriteRequest write = parse_for(ValueType::bytes, json).value();
  CHECK(write.table == "t");
  CHECK(write.requirements == TableRequirements{.type = ValueType::bytes, .hash_keys = true});
  CHECK(write.records[0].value == "\0\xff"sv);
  CHECK(write.records[1].key == page_key("u"));
  CHECK_FALSE(write.records[1].value);
}

TEST_CASE("a bad record is refused by its number") {
  const auto second = [](const std::string& record) {
    return parse_for(ValueType::text, R"({"records":[{"key":"a","value":""},)" + record + "]}");
  };
  check_error(second(R"({"key":"b"})"), ErrorCode::invalid_argument, "record 2: it needs either");
  check_error(second(R"({"key":"b","value":"","delete":true})"), ErrorCode::invalid_argument);
  check_error(second(R"({"value":""})"), ErrorCode::invalid_argument, R"(needs a "key")");
  check_error(second(R"({"key":"b","valeu":""})"), ErrorCode::invalid_argument, "valeu");
  check_error(second(R"({"key":"b","value":1})"), ErrorCode::invalid_value, "record 2");
}

TEST_CASE("a query survives the wire, and no part of one passes for it") {
  const std::vector keys{"a"sv, "\0b"sv};
  const std::string bytes = query_request(
      {.table = "t",
       .keys = keys,
       .range = KeyRange{.partition = 3, .start = "s", .end = "e", .max_keys = 9, .max_bytes = 99},
       .options = {.partial = true,
                   .deadline = 250ms,
                   .after = WriteToken{4},
                   .version = 2,
                   .fill_cache = false},
       .operation = "op"});
  const ReadRequest read = parse_query(bytes).value();
  CHECK(read.keys == keys);
  CHECK(read.range->end == "e");
  CHECK(read.options.version == 2);
  CHECK(query_request(read.query()) == bytes);
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    check_error(parse_query(std::string_view(bytes).substr(0, size)), ErrorCode::invalid_argument);
  }
}

TEST_CASE("a binary write survives the wire, and tells an empty value from a delete") {
  const std::vector<Record> records{{"a", "\0x"sv}, {"b", ""sv}, {"c", std::nullopt}};
  const TableRequirements requirements{.partitions = 4, .hash_keys = true};
  const std::string bytes = write_request("t", records, requirements);
  const WriteRequest write = parse_write(bytes).value();
  CHECK(write.table == "t");
  CHECK(write.requirements == requirements);
  REQUIRE(write.records.size() == records.size());
  for (std::size_t index = 0; index < records.size(); ++index) {
    CHECK(write.records[index].key == records[index].key);
    CHECK(write.records[index].value == records[index].value);
  }
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    check_error(parse_write(std::string_view(bytes).substr(0, size)), ErrorCode::invalid_argument);
  }
}

TEST_CASE("replies have the documented forms") {
  const Values values = values_of(ValueType::json, {found("1.50"), missing, unavailable});
  CHECK(whole(json_reply({.table = "t", .keys = {"a", "\"", "c"}}, values)) ==
        R"({"table":"t","version":7,"results":[{"key":"a","status":"found","value":1.50},)"
        R"({"key":"\"","status":"missing"},{"key":"c","status":"unavailable"}]})");
  CHECK(to_hex(whole(binary_reply(values))) ==
        "03000000"
        "0400000000000000"
        "ffffffffffffffff"
        "feffffffffffffff"
        "312e3530");
}

TEST_CASE("a key is escaped and read back wherever its special character lies") {
  for (const std::string_view special : {"\"", "\\", "\x1f", "\n", "\x7f", "\xC3\xA9"}) {
    for (std::size_t place = 0; place <= 20; ++place) {
      const std::string key = std::string(20, 'k').insert(place, special);
      const std::string request = R"({"keys":[)" + json_string(key) + "]}";
      CHECK(validate_json(request).ok());
      CHECK(parse_batch_get(request)->keys.at(0) == key);
    }
  }
}

TEST_CASE("a large raw or JSON value is not copied") {
  const std::string large = '"' + std::string(50'000, 'x') + '"';
  const Values values = values_of(ValueType::json, {found(large)});
  for (const Body& body : {binary_reply(values), json_reply({.keys = {"a"}}, values)}) {
    std::vector<std::string_view> pieces;
    body.gather(pieces);
    CHECK(pieces.at(1).data() == large.data());
    CHECK(body.held_bytes() > large.size());
  }
}

TEST_CASE("text and bytes are rendered in small parts that join up") {
  const ValueType type = GENERATE(ValueType::text, ValueType::bytes);
  std::string value;
  while (value.size() < 3 * mebibyte) {
    value += "\x01\"\xE2\x82\xAC x";
  }
  std::string encoded;
  append_base64(encoded, value);
  const std::string rendered = json_string(type == ValueType::text ? value : encoded);
  const Values values = values_of(type, {found(value), found("")});

  Body part = json_reply({.keys = {"a", "b"}}, values);
  for (; part.rest(); part = part.rest()()) {
    CHECK(part.size() < 2 * mebibyte);
  }
  CHECK(part.size() < 2 * mebibyte);
  const std::string expected =
      R"({"table":"default","version":7,"results":[{"key":"a","status":"found","value":)" +
      rendered + R"(},{"key":"b","status":"found","value":""}]})";
  CHECK((whole(json_reply({.keys = {"a", "b"}}, values)) == expected));
}

TEST_CASE("a query's reply survives the wire, and no part of one passes for it") {
  const std::string bytes =
      whole(query_reply(Values({.slots = {found("x"), found(""), missing, unavailable},
                                .version = 300,
                                .type = ValueType::text,
                                .keys = {"a", "b", "c", "d"}})));
  const Values values = parse_query_reply(bytes, nullptr).value();
  CHECK(values[0] == "x");
  CHECK(values[1] == "");
  CHECK(values.status(2) == ValueStatus::missing);
  CHECK(values.status(3) == ValueStatus::unavailable);
  CHECK(values.version() == 300);
  CHECK(values.type() == ValueType::text);
  CHECK(values.keys().at(3) == "d");
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    CHECK_FALSE(parse_query_reply(std::string_view(bytes).substr(0, size), nullptr).ok());
  }
}

TEST_CASE("reports survive the wire, with fields of a later release") {
  const Status status{
      .release = "1",
      .ready = true,
      .tables = {{.name = "t", .options = {.partitions = 3}, .previous_version = 1, .keys = 5}},
      .problems = {"a \"b\""},
      .metrics = {{.name = "m", .kind = Metric::Kind::gauge, .value = UINT64_MAX}}};
  const std::string json = to_json(status);
  const Status copy = parse_report<Status>(R"({"later":[{}],)" + json.substr(1)).value();
  CHECK(to_json(copy) == json);
  CHECK(copy.tables.at(0).previous_version == 1);
  CHECK_FALSE(copy.tables.at(0).next_version);
  CHECK(copy.metrics.at(0).value == UINT64_MAX);
  CHECK(parse_report<WriteToken>(to_json(WriteToken{9})).value() == WriteToken{9});
}

TEST_CASE("every error keeps its code, and is valid JSON whatever its message") {
  for (int number = 0; number <= static_cast<int>(ErrorCode::internal); ++number) {
    const auto code = static_cast<ErrorCode>(number);
    const Error copy = parse_error(error_json({code, "a\n\xff"})).value();
    CHECK(copy.code == code);
    CHECK(copy.message == "a\n\xEF\xBF\xBD");
    CHECK((http_status(code) >= 500) == (code >= ErrorCode::locked));
  }
  CHECK_FALSE(parse_error("<html>"));
}

}  // namespace
}  // namespace cobble::protocol
