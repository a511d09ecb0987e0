#include "dynamodb/item_reads.hpp"

#include "base/errors.hpp"
#include "base/json_member.hpp"
#include "dynamodb/projection.hpp"
#include "formats/dynamodb_item.hpp"
#include "wire/fields.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <deque>

namespace cobble::dynamodb {
namespace {

using protocol::Body;
using protocol::Field;
using protocol::field;
using protocol::Unknown;

// DynamoDB's own limits.
constexpr std::size_t most_keys = 100;
constexpr std::size_t most_reply_bytes = 16 * mebibyte;

Error invalid(std::string_view message) { return fail(ErrorCode::invalid_argument, "{}", message); }

/// A key's attributes, as the table's key.
Result<std::string> key_of(std::string_view json, std::span<const KeyAttribute> schema) {
  constexpr std::string_view mismatch = "The provided key element does not match the schema";
  std::array<std::string_view, 2> parts;
  JsonReader reader(json);
  COBBLE_TRY(reader.members([&](std::string_view name) -> Result<void> {
    const auto attribute = std::ranges::find(schema, name, &KeyAttribute::name);
    COBBLE_TRY(attribute == schema.end() ? invalid(mismatch) : Result<void>());
    COBBLE_ASSIGN(parts.at(attribute - schema.begin()), reader.raw());
    return {};
  }));
  std::string alone;
  for (std::size_t index = 0; index < schema.size(); ++index) {
    const std::string_view value = json_member(parts.at(index), {&schema[index].type, 1});
    COBBLE_TRY(value.empty() ? invalid(mismatch) : Result<void>());
    COBBLE_ASSIGN(alone, dynamodb_key(parts.at(index), std::nullopt));
    if (const std::size_t most = index == 0 ? 2048 : 1024; alone.empty() || alone.size() > most) {
      return fail(ErrorCode::invalid_argument,
                  "One or more parameter values are not valid: key {} must have 1 to {} bytes",
                  quote(schema[index].name), most);
    }
  }
  return schema.size() > 1 ? dynamodb_key(parts[0], parts[1]) : std::move(alone);
}

/// By its first attribute, since parsing it all would cost more than reading it did.
bool looks_like_item(std::string_view value) {
  constexpr std::array types{"S", "N", "B", "SS", "NS", "BS", "M", "L", "NULL", "BOOL"};
  bool is_typed = false;
  JsonReader json(value);
  std::ignore = json.members([&](std::string_view) {
    std::ignore = json.members([&](std::string_view type) {
      is_typed = std::ranges::contains(types, type);
      return Result<void>(Error());
    });
    return Result<void>(Error());
  });
  return is_typed;
}

/// What is asked of one table, and then what was read.
class TableRead {
 public:
  std::string name;
  std::vector<std::string_view> given_keys;
  Result<Values> values = Error();

  /// Those that both operations have.
  std::vector<Field> fields() {
    return {kept("ConsistentRead",
                 [this](JsonReader& json) { return protocol::read_value(json, consistent_); }),
            kept("ProjectionExpression",
                 [this](JsonReader& json) { return protocol::read_value(json, expression_); }),
            kept("ExpressionAttributeNames",
                 [this](JsonReader& json) {
                   return json.members([&](std::string_view from) {
                     return protocol::read_value(json, names_[std::string(from)]);
                   });
                 }),
            kept("AttributesToGet", [this](JsonReader& json) {
              attributes_.emplace();
              return json.elements(
                  [&] { return protocol::read_value(json, attributes_->emplace_back()); });
            })};
  }

  Result<void> take_key(JsonReader& json) {
    COBBLE_ASSIGN(given_keys.emplace_back(), json.raw());
    return {};
  }

  Result<void> prepare(const Database& database, Waiting waiting) {
    COBBLE_TRY(choose_projection());
    COBBLE_ASSIGN(const auto found, find_table(database, name, waiting));
    if (consistent_.value_or(false) && database.cluster_map(0)) {
      return invalid(
          "ConsistentRead is not supported by a cluster, whose replicas follow a write by a "
          "moment");
    }
    table_ = found.first.name();
    keys_.reserve(given_keys.size());
    for (const std::string_view key : given_keys) {
      COBBLE_ASSIGN(keys_.emplace_back(), key_of(key, found.second.key_attributes));
    }
    wanted_.assign_range(keys_);
    std::vector<std::string_view> sorted = wanted_;
    std::ranges::sort(sorted);
    if (std::ranges::adjacent_find(sorted) != sorted.end()) {
      return invalid("Provided list of item keys contains duplicates");
    }
    return {};
  }

  [[nodiscard]] bool projects() const { return !projection_.empty(); }
  [[nodiscard]] bool is_done() const { return wanted_.empty(); }
  [[nodiscard]] Query query() const {
    return {.table = table_, .keys = wanted_, .options = {.partial = true}};
  }

  void take(Result<Values> outcome) {
    values = std::move(outcome);
    // Under a low limit on one read, the later keys are left for the next call.
    const bool too_large = !values && values.error().code == ErrorCode::too_large;
    wanted_.resize(too_large ? wanted_.size() / 2 : 0);
  }

  /// Fails if the read failed through the request's fault.
  [[nodiscard]] Result<void> check_blameless() const {
    return values || values.error().code >= ErrorCode::locked ? Result<void>() : values.error();
  }

  [[nodiscard]] std::uint64_t held_bytes() const {
    std::uint64_t bytes = 0;
    for (std::size_t index = 0; values && index < values->size(); ++index) {
      bytes += (*values)[index].value_or("").size();
    }
    return bytes;
  }

  [[nodiscard]] bool was_read(std::size_t index) const {
    return values && index < values->size() && values->status(index) != ValueStatus::unavailable;
  }
  [[nodiscard]] Error failure() const {
    return values ? fail(ErrorCode::unavailable, "table {} cannot be read now; its status says why",
                         quote(name))
                  : values.error();
  }

  Result<void> append_item(Body& body, std::string_view item) const {
    if (!looks_like_item(item)) {
      return fail(ErrorCode::conflict, "table {} holds a value that is no DynamoDB item",
                  quote(name));
    }
    if (projection_.empty()) {
      body.append_value(item);
      return {};
    }
    return projection_.append(body.text(), item);
  }

  /// A request for these keys, as this was one for all.
  [[nodiscard]] std::string asking_for(std::span<const std::string_view> keys) const {
    return fmt::format(R"({}:{{{}"Keys":[{}]}})", json_string(name), options_,
                       fmt::join(keys, ","));
  }

 private:
  Field kept(std::string_view member, std::function<Result<void>(JsonReader&)> read) {
    return {member, [this, member, read = std::move(read)](JsonReader& json) -> Result<void> {
              COBBLE_ASSIGN(const std::string_view text, json.raw());
              options_ += fmt::format(R"("{}":{},)", member, text);
              JsonReader again(text);
              return text == "null" ? Result<void>() : read(again);
            }};
  }

  Result<void> choose_projection() {
    if (expression_ && attributes_) {
      return invalid(
          "Can not use both expression and non-expression parameters in the same request");
    }
    if (!expression_ && !names_.empty()) {
      return invalid("ExpressionAttributeNames can only be specified when using expressions");
    }
    if (expression_ || attributes_) {
      COBBLE_ASSIGN(projection_, expression_ ? Projection::parse(*expression_, names_)
                                             : Projection::of_attributes(*attributes_));
    }
    return {};
  }

  std::optional<bool> consistent_;
  std::optional<std::string> expression_;
  Names names_;
  std::optional<std::vector<std::string>> attributes_;
  std::string options_;
  Projection projection_;
  std::string table_;
  std::vector<std::string> keys_;
  std::vector<std::string_view> wanted_;  // Those of `keys_` that are yet to be read.
};

using TableReads = std::deque<TableRead>;

/// Nothing is charged, but a caller who asks expects the member.
std::string capacity_of(const TableRead& read) {
  return fmt::format(R"({{"TableName":{},"CapacityUnits":0.0}})", json_string(read.name));
}

bool wants_capacity(const std::optional<std::string>& choice) {
  return choice.value_or("NONE") != "NONE";
}

Result<void> read_request_items(JsonReader& json, TableReads& reads) {
  std::size_t keys = 0;
  COBBLE_TRY(json.members([&](std::string_view name) -> Result<void> {
    COBBLE_TRY(std::ranges::contains(reads, name, &TableRead::name)
                   ? invalid("a table is named twice")
                   : Result<void>());
    TableRead& read = reads.emplace_back();
    read.name = name;
    std::vector<Field> fields = read.fields();
    fields.push_back({"Keys", [&](JsonReader& in) {
                        return in.elements([&] {
                          return ++keys > most_keys
                                     ? invalid("Too many items requested for the BatchGetItem call")
                                     : read.take_key(in);
                        });
                      }});
    COBBLE_TRY(read_fields(json, fields, Unknown::skip));
    return read.given_keys.empty() ? invalid("Keys must have length greater than or equal to 1")
                                   : Result<void>();
  }));
  return {};
}

/// Appends the table's member of "Responses", and gives the keys that it leaves out.
Result<std::vector<std::string_view>> append_responses(Body& body, const TableRead& read,
                                                       std::uint64_t& item_bytes) {
  std::vector<std::string_view> left;
  body.text().append(json_string(read.name)) += ":[";
  const char* comma = "";
  for (std::size_t index = 0; index < read.given_keys.size(); ++index) {
    const auto item = read.was_read(index) ? (*read.values)[index] : std::nullopt;
    if (!read.was_read(index) ||
        (item && item_bytes > 0 && item_bytes + item->size() > most_reply_bytes)) {
      left.push_back(read.given_keys[index]);
    } else if (item) {
      item_bytes += item->size();
      body.text() += std::exchange(comma, ",");
      COBBLE_TRY(read.append_item(body, *item));
    }
  }
  body.text() += ']';
  return left;
}

/// What both operations do: read their tables, one after another.
class ItemReads : public protocol::DynamoDbRead, public std::enable_shared_from_this<ItemReads> {
 public:
  TableReads reads;
  std::optional<std::string> capacity;

  std::optional<Query> next_query() override {
    const auto next = std::ranges::find_if_not(reads, &TableRead::is_done);
    return next == reads.end() ? std::nullopt : std::optional(next->query());
  }

  [[nodiscard]] bool reply_takes_long() const override {
    return std::ranges::any_of(reads, &TableRead::projects);
  }

  void take(Result<Values> values) override {
    std::ranges::find_if_not(reads, &TableRead::is_done)->take(std::move(values));
  }
};

class GetItem final : public ItemReads {
 public:
  Result<Body> reply() override {
    const TableRead& read = reads.front();
    COBBLE_TRY(read.was_read(0) ? Result<void>() : read.failure());
    const auto item = (*read.values)[0];
    Body body(wants_capacity(capacity)
                  ? R"({"ConsumedCapacity":)" + capacity_of(read) + (item ? "," : "")
                  : "{");
    if (item) {
      body.keep(shared_from_this(), item->size());
      body.text() += R"("Item":)";
      COBBLE_TRY(read.append_item(body, *item));
    }
    body.text() += '}';
    return body;
  }
};

class BatchGetItem final : public ItemReads {
 public:
  Result<Body> reply() override {
    Body body(R"({"Responses":{)");
    std::vector<std::string> unprocessed;
    std::vector<std::string> capacities;
    std::uint64_t item_bytes = 0;
    std::uint64_t held_bytes = 0;
    bool any_processed = false;
    for (const TableRead& read : reads) {
      COBBLE_TRY(read.check_blameless());
      body.text() += &read == &reads.front() ? "" : ",";
      COBBLE_ASSIGN(const auto left, append_responses(body, read, item_bytes));
      any_processed = any_processed || left.size() < read.given_keys.size();
      if (!left.empty()) {
        unprocessed.push_back(read.asking_for(left));
      }
      held_bytes += read.held_bytes();
      if (wants_capacity(capacity)) {
        capacities.push_back(capacity_of(read));
      }
    }
    COBBLE_TRY(any_processed ? Result<void>() : reads.front().failure());
    body.keep(shared_from_this(), held_bytes);
    body.text() += fmt::format(R"(}},"UnprocessedKeys":{{{}}}{}}})", fmt::join(unprocessed, ","),
                               capacities.empty() ? ""
                                                  : fmt::format(R"(,"ConsumedCapacity":[{}])",
                                                                fmt::join(capacities, ",")));
    return body;
  }
};

Result<TableOptions> options_of(const Table& table, Waiting waiting) {
  if (waiting == Waiting::allowed) {
    return table.options();
  }
  auto known = table.known_options();
  return known ? Result(std::move(*known))
               : Error{ErrorCode::unavailable, "the table is not known here yet"};
}

}  // namespace

Result<std::pair<Table, TableOptions>> find_table(const Database& database, std::string_view name,
                                                  Waiting waiting) {
  COBBLE_ASSIGN(Table table,
                database.table(name.starts_with("arn:") ? name.substr(name.find('/') + 1) : name));
  COBBLE_ASSIGN(TableOptions options, options_of(table, waiting));
  if (options.key_attributes.empty() || options.type != ValueType::json) {
    return fail(ErrorCode::table_not_found,
                "table {} was not imported from a DynamoDB export, or was with --plain, --value or "
                "--hash-keys",
                quote(name));
  }
  return std::pair(std::move(table), std::move(options));
}

Result<ItemRead> get_item(const Database& database, std::string_view request, Waiting waiting) {
  const auto call = std::make_shared<GetItem>();
  TableRead& read = call->reads.emplace_back();
  std::vector<Field> fields = read.fields();
  fields.insert(fields.end(), {field("TableName", read.name),
                               field("ReturnConsumedCapacity", call->capacity),
                               {"Key", [&](JsonReader& json) { return read.take_key(json); }}});
  COBBLE_TRY(read_message(request, fields, Unknown::skip));
  COBBLE_TRY(read.given_keys.empty() ? invalid("Key must not be null")
                                     : read.prepare(database, waiting));
  return ItemRead(call);
}

Result<ItemRead> batch_get_item(const Database& database, std::string_view request,
                                Waiting waiting) {
  const auto call = std::make_shared<BatchGetItem>();
  const std::array fields{field("ReturnConsumedCapacity", call->capacity),
                          Field{"RequestItems", [&](JsonReader& json) {
                                  return read_request_items(json, call->reads);
                                }}};
  COBBLE_TRY(read_message(request, fields, Unknown::skip));
  COBBLE_TRY(call->reads.empty()
                 ? invalid("RequestItems must have length greater than or equal to 1")
                 : Result<void>());
  for (TableRead& read : call->reads) {
    COBBLE_TRY(read.prepare(database, waiting));
  }
  return ItemRead(call);
}

}  // namespace cobble::dynamodb
