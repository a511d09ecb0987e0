#include "formats/dynamodb_format.hpp"

#include "base/errors.hpp"
#include "formats/dynamodb_item.hpp"
#include "formats/json_fields.hpp"
#include "formats/json_splitter.hpp"
#include "formats/text.hpp"

namespace cobble {
namespace {

class DynamoDbParser final : public RecordParser {
 public:
  explicit DynamoDbParser(const ImportOptions& options)
      : options_(options),
        item_(add_fields("Item")),
        keys_(add_fields("Keys")),
        new_image_(add_fields("NewImage")) {}

  std::optional<TableHints> hints(std::string_view record) override {
    if (!fields_.read(record)) {
      return std::nullopt;
    }
    TableHints hints{.later_wins = fields_.has(keys_.whole)};
    const Attributes& attributes = hints.later_wins ? keys_ : item_;
    if (!read_key(attributes)) {
      return hints.later_wins ? std::optional(hints) : std::nullopt;
    }
    // Only whole items under their own keys can be served as DynamoDB serves them.
    if (!options_.plain && !options_.value && !options_.hash_keys) {
      const auto type_of = [this](std::size_t field) {
        return member_names(*fields_.get(field)).front().front();
      };
      hints.key_attributes.push_back({*options_.key, type_of(attributes.key)});
      if (attributes.sort_key) {
        hints.key_attributes.push_back({*options_.sort_key, type_of(*attributes.sort_key)});
      }
    }
    return hints;
  }

  Result<void> parse(std::string_view record, Origin origin, RecordSink& records) override {
    COBBLE_TRY(fields_.read(record));
    const bool is_change = !fields_.has(item_.whole);
    if (is_change) {
      COBBLE_TRY(check_key_schema());
    }
    COBBLE_ASSIGN(const std::string key, read_key(is_change ? keys_ : item_));
    if (is_change && !fields_.has(new_image_.whole)) {
      return records.add(origin, key, std::nullopt);
    }
    COBBLE_ASSIGN(const std::string_view json, read_value(is_change ? new_image_ : item_));
    COBBLE_ASSIGN(const std::string_view value, records.value_from_json(json));
    return records.add(origin, key, value);
  }

 private:
  /// The fields of one object of attributes.
  struct Attributes {
    std::size_t whole;
    std::size_t key;
    std::optional<std::size_t> sort_key;
    std::size_t value;
  };

  Attributes add_fields(const std::string& object) {
    const auto add = [&](const std::optional<std::string>& name) {
      return name ? std::optional(fields_.add(object + '.' + *name)) : std::nullopt;
    };
    const std::size_t whole = fields_.add(object);
    return {whole, *add(options_.key), add(options_.sort_key), add(options_.value).value_or(whole)};
  }

  /// A change names the table's key, so a forgotten sort key cannot merge different items.
  Result<void> check_key_schema() const {
    if (!fields_.has(keys_.whole)) {
      return fail(ErrorCode::invalid_value,
                  R"(a line of a DynamoDB export has "Item" or "Keys", but this has {})",
                  quote_names(member_names(fields_.object())));
    }
    COBBLE_ASSIGN(const std::string_view keys, fields_.get(keys_.whole));
    if (const auto names = member_names(keys); names.size() != (keys_.sort_key ? 2 : 1)) {
      return fail(ErrorCode::invalid_key,
                  "the table's key is {}; set --key and --sort-key to match", quote_names(names));
    }
    return {};
  }

  Result<std::string> read_key(const Attributes& attributes) const {
    COBBLE_ASSIGN(const std::string_view partition, fields_.get(attributes.key));
    std::optional<std::string_view> sort;
    if (attributes.sort_key) {
      COBBLE_ASSIGN(sort, fields_.get(*attributes.sort_key));
    }
    return dynamodb_key(partition, sort);
  }

  Result<std::string_view> read_value(const Attributes& attributes) {
    COBBLE_ASSIGN(const std::string_view wrapped, fields_.get(attributes.value));
    if (!wrapped.starts_with('{')) {
      return fail(ErrorCode::invalid_value, "field {} is not an object",
                  quote(fields_.path(attributes.value)));
    }
    if (!options_.plain) {
      return wrapped;
    }
    plain_.clear();
    JsonReader json(wrapped);
    COBBLE_TRY(options_.value ? append_plain_attribute(plain_, json)
                              : append_plain_item(plain_, json));
    return std::string_view(plain_);
  }

  const ImportOptions& options_;
  JsonFields fields_;
  Attributes item_;
  Attributes keys_;
  Attributes new_image_;
  std::string plain_;
};

}  // namespace

Result<std::unique_ptr<Format>> dynamodb_format(const ImportOptions& options, ChunkSink& chunks) {
  if (!options.key) {
    return fail(ErrorCode::invalid_argument,
                "a DynamoDB export does not say which attribute is the key: name it with --key, "
                "and any sort key with --sort-key");
  }
  return format_of_json_records([&options] { return std::make_unique<DynamoDbParser>(options); },
                                chunks);
}

}  // namespace cobble
