#include "fuzz/targets.hpp"

#include <cobble/cobble.hpp>
#include <cobble/dynamodb.hpp>

#include "base/json.hpp"
#include "batch/batch_file.hpp"
#include "catalog/cluster_map.hpp"
#include "events/page_token.hpp"
#include "formats/npy_rows.hpp"
#include "fuzz/exercise_page.hpp"
#include "pillar/document.hpp"
#include "redis/command_parser.hpp"
#include "types/events/events_type.hpp"
#include "types/events/operations.hpp"
#include "types/pages/operations.hpp"
#include "wire/client_side.hpp"

#include <fstream>

namespace cobble::test {
namespace {

using namespace std::string_literals;

constexpr std::string_view page_json =
    R"({"url":"u","passages":[{"text":"a","n":1,"vector":[0.5,-2]},{"text":"é","vector":[1e-3,7]}]})";

void promise(bool kept) {
  if (!kept) {
    throw std::logic_error("a promise is broken");
  }
}

std::string saved(const std::string& path, std::string_view bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

bool as_page(std::string_view bytes) {
  bool accepted = false;
  for (const VectorType type : {VectorType::f32, VectorType::f16, VectorType::int8}) {
    const auto encoded = page_from_json(bytes, type);
    promise(!encoded || exercise_page(*encoded) == PageVerdict::valid);
    accepted = accepted || encoded;
  }
  const PageVerdict verdict = exercise_page(bytes);
  promise(verdict != PageVerdict::promise_broken);
  return accepted || verdict == PageVerdict::valid;
}

/// The checksums would stop nearly every change, so the directory is also read by itself.
bool as_batch_file(const std::string& path, std::string_view bytes) {
  ByteReader in(bytes);
  while (!in.rest().empty() && in.ok()) {
    in.sized();
    std::ignore = decode_stored_value(in);
  }
  const auto file = BatchFile::open(real_file_system(), saved(path, bytes));
  return file && file->verify();
}

bool as_npy(const std::string& path, std::string_view bytes) {
  auto rows = NpyRows::open(saved(path, bytes), {}, {});
  std::vector<float> values;
  for (std::uint64_t row = 0; rows && row < rows->size() && rows->advance_to(row); ++row) {
    std::ignore = rows->values(values);
  }
  return rows && rows->finish();
}

bool as_event_run(std::string_view bytes) {
  std::ignore = events::decode_run_key(bytes);
  std::ignore = events::decode_directory_key(bytes);
  std::ignore = events::ScanReply::decode(bytes);
  std::ignore = events::DirectoryReply::decode(bytes);
  events::RunReader run(bytes);
  while (run.advance()) {
    promise(lies_within(run.event.items, bytes));
    std::ignore = events::item_value(run.event.items, "k.l");
  }
  return run.ok();
}

bool as_page_token(std::string_view bytes) {
  const auto token = events::PageToken::decode(to_hex(bytes), "id");
  promise(!token ||
          events::PageToken::decode(token->encode("id"), "id")->position == token->position);
  return token.ok();
}

bool as_redis_commands(std::string_view bytes) {
  struct Unlimited final : server::RequestMemory {
    Result<void> grow(std::string& /*buffer*/, std::size_t /*more*/,
                      std::uint64_t /*most*/) override {
      return {};
    }
    void recycle(std::string& buffer) override { buffer.clear(); }
  } memory;
  server::redis::CommandParser parser(memory);
  for (std::string_view rest = bytes.substr(0, Unlimited::input_bytes); !rest.empty();
       parser.reset()) {
    if (const Result<bool> whole = parser.parse(rest); !whole || !*whole) {
      return false;
    }
    promise(std::ranges::all_of(parser.words(),
                                [&](std::string_view word) { return bytes.contains(word); }));
  }
  return true;
}

bool as_rule(std::string_view bytes) {
  const auto rule = pillar::Rule::parse(bytes);
  std::ignore = rule && rule->holds({"url", R"({"a":{"b":1.5},"c":"x"})", std::chrono::hours(1)});
  return rule.ok();
}

bool as_document(std::string_view bytes) {
  pillar::Document document;
  const auto update = pillar::parse_update(bytes);
  const bool merged = update && document.merge(*update);
  promise(pillar::Document().decode_state(document.encode_state()).ok());
  return merged || pillar::Document().decode_state(bytes);
}

bool as_time(std::string_view bytes) {
  const auto time = parse_time(bytes);
  promise(!time || parse_time(time_text(*time)).value() == *time);
  return time.ok();
}

/// The input is a format, a line feed, and the text.
bool as_formatted_time(std::string_view bytes) {
  const std::size_t line_feed = std::min(bytes.find('\n'), bytes.size());
  const auto time = parse_time(bytes.substr(line_feed), bytes.substr(0, line_feed));
  promise(!time || parse_time(time_text(*time)).value() == *time);
  return time.ok();
}

std::string text_of(protocol::Body body) {
  std::string text;
  std::move(body).drain([&](std::string_view piece) { text += piece; });
  return text;
}

Store store_with_each_type(const std::string& directory) {
  Store store = Store::open({.data = directory + "/store", .cache_bytes = 8 * mebibyte}).value();
  const TableRequirements items{
      .type = ValueType::json, .partitions = 1, .key_attributes = {{"id", 'S'}}};
  store.table("d")
      ->write({{"a", R"({"id":{"S":"a"},"m":{"M":{"l":{"L":[{"N":"1"},{"NULL":true}]}}}})"}}, items)
      .value();
  store.table("p")
      ->write({{"a", page_from_json(page_json, VectorType::f32).value()}},
              {.type = ValueType::pages, .partitions = 1})
      .value();
  const Events events =
      store.create_table("e", {.type = ValueType::events, .partitions = 1})->events();
  for (const char* const event_id : {"x", "y"}) {
    events.write(std::array{Event{"id", EventTime(), event_id, R"({"k":1})"}}).value();
  }
  return store;
}

/// These are answered, too.
std::vector<FuzzTarget> request_targets(const Store& store) {
  const std::string select = pages::select_operation({.vector = std::array{1.0F, 0.0F}}).value();
  std::string scan(1, events::scan_letter);
  events::Scan{.prefix = events::Bucket{"id"}.prefix(), .filter = R"({"k":1})"}.encode(scan);
  const std::array<std::string_view, 2> keys{"a", "b"};
  return {
      {"query",
       {protocol::query_request({.table = "p", .keys = keys, .operation = select}),
        protocol::query_request({.table = "d", .range = KeyRange{}}),
        protocol::query_request({.table = "e", .range = KeyRange{}, .operation = scan}),
        protocol::query_request({.table = "e",
                                 .range = KeyRange{},
                                 .operation = events::DirectoryQuery{"d", "d"}.encode()})},
       [store](std::string_view bytes) {
         std::ignore = protocol::parse_query_reply(bytes, nullptr);
         std::ignore = protocol::parse_write(bytes);
         const auto request = protocol::parse_query(bytes);
         return request && store.read(request->query());
       }},
      {"json-read",
       {R"({"table":"p","keys":["61"],"key_encoding":"hex","vector":[1,0],"top_k":1,"max_bytes":9,"fields":true})",
        R"({"table":"e","id":"id","start":"1969-01-01","end":"2027-01-01T00:00:00+01:00","filter":{"k":1},"page_size":1})"},
       [store](std::string_view bytes) {
         const auto request = protocol::parse_select(bytes);
         auto values = request ? store.read(request->query()) : Error();
         const auto page = protocol::answer_events(store, "read", bytes);
         const std::string reply = values ? text_of(protocol::json_reply(*request, *values))
                                   : page ? page->body
                                          : "";
         promise(reply.empty() || validate_json(reply));
         return !reply.empty();
       }},
      {"dynamodb",
       {R"({"RequestItems":{"d":{"Keys":[{"id":{"S":"a"}},{"id":{"S":"b"}}],"ProjectionExpression":"id, #m.l[1]",)"
        R"("ExpressionAttributeNames":{"#m":"m"}}},"ReturnConsumedCapacity":"TOTAL"})",
        "AWS4-HMAC-SHA256 Credential=k/20270101/r/dynamodb/aws4_request, "
        "SignedHeaders=host;x-amz-target, Signature=0"},
       [store](std::string_view bytes) {
         const auto headers = std::to_array<std::pair<std::string, std::string>>(
             {{"X-Amz-Target", "DynamoDB_20120810.BatchGetItem"},
              {"Authorization", std::string(bytes)},
              {"X-Amz-Date", "20270101T000000Z"}});
         promise(protocol::answer_dynamodb(store, {headers, bytes},
                                           std::array<std::string_view, 1>{"secret"})
                     .status == 400);
         auto reply = protocol::answer_dynamodb(store, {headers, bytes}, {});
         promise(validate_json(text_of(std::move(reply.body))).ok());
         return reply.status == 200 || bytes.starts_with("AWS4");
       }},
  };
}

}  // namespace

std::vector<FuzzTarget> fuzz_targets(const std::string& directory) {
  std::vector<FuzzTarget> targets = request_targets(store_with_each_type(directory));
  const Path object = real_file_system().list(directory + "/store/objects")->front();
  const auto batch = real_file_system()
                         .open(Path(directory) / "store/objects" / object, ReadMode::buffered)
                         .value();
  events::RunWriter run;
  run.add({{5, "b"}, R"({"k":{"l":"é"}})"});
  run.add({{-5, "a"}, "{}"});
  const std::string npy_header = "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 1), }\n";
  ClusterMap map{.id = 1,
                 .nodes = {{NodeId{1}, "a"}},
                 .versions = {{{.table = "t", .options = {.partitions = 1}}, {{{NodeId{1}}}}}}};
  targets.insert(
      targets.end(),
      {{"page",
        {std::string(page_json), page_from_json(page_json, VectorType::int8).value()},
        as_page},
       {"batch-file",
        {batch->read_string(0, batch->size()).value()},
        std::bind_front(as_batch_file, directory + "/batch")},
       {"npy",
        {"\x93NUMPY\1\0"s + static_cast<char>(npy_header.size()) + '\0' + npy_header +
         "\0\0\x80\x3f\0\0\0\x40"s},
        std::bind_front(as_npy, directory + "/npy")},
       {"event-run", {run.bytes()}, as_event_run},
       {"page-token",
        {from_hex(events::PageToken{.position = {5, "b"}}.encode("id")).value()},
        as_page_token},
       {"redis", {"*3\r\n$4\r\nMGET\r\n$1\r\na\r\n$0\r\n\r\nPING hi\r\n"}, as_redis_commands},
       {"rule",
        {R"(not metadata.a."b" >= 1e3 and (url starts_with 'it''s' or age < 1.5d or metadata.c in ('x', null)))"},
        as_rule},
       {"document",
        {R"({"url":"u","fetched_at":1798761600,"metadata":{},"chunks":{"v":["a"]},"embeddings":{"e":{"chunks":"v","vectors":[[1,2]]}}})",
         pillar::Document{.chunks = {{"v", {}}}}.encode_state()},
        as_document},
       {"time", {"2027-01-02T03:04:05.678+01:00", "9999/12/31 23:59", "1798761600.5"}, as_time},
       {"time-format",
        {"%c %Ez\nSat Jan  2 03:04:05.5 2027 +05:30", "%Y %W %a %r\n2027 00 Sun 03:04:05 PM",
         "%g %V %u %Z\n69 01 1 UTC"},
        as_formatted_time},
       {"cluster-map",
        {encode_view({std::make_shared<const ClusterMap>(std::move(map))})},
        [](std::string_view bytes) { return decode_view(bytes, nullptr).ok(); }}});
  return targets;
}

}  // namespace cobble::test
