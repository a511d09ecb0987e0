// The JSON of /batch_get and /select. What must be rendered is rendered a part at a time, so that
// the reply takes little memory beyond the values, and no thread for long.
#include <cobble/protocol.hpp>

#include "base/json.hpp"
#include "types/pages/operations.hpp"
#include "types/table_type.hpp"
#include "wire/selection_json.hpp"

#include <algorithm>

namespace cobble::protocol {
namespace {

/// A part ends once its own text has this size.
constexpr std::size_t part_bytes = mebibyte;
constexpr std::size_t slice_bytes = 3 * 32 * kibibyte;

class JsonRenderer : public std::enable_shared_from_this<JsonRenderer> {
 public:
  JsonRenderer(Values values, KeyEncoding encoding)
      : values_(std::move(values)), type_(table_type(values_.type())), encoding_(encoding) {}

  Body first_part(const ReadRequest& request) {
    constexpr std::size_t framing_of_each = 48;
    std::size_t key_bytes = 0;
    for (const std::string_view key : request.keys) {
      key_bytes += key.size();
    }
    const std::size_t framing = key_bytes + (framing_of_each * (values_.size() + 2));
    Body body = body_keeping({shared_from_this(), &values_}, std::min(framing, part_bytes));
    held_bytes_ = body.held_bytes() + key_bytes;
    selects_ = pages::is_select(request.operation);
    if (selects_) {
      body.text().reserve(std::min(framing + held_bytes_ + (held_bytes_ / 4), part_bytes));
    }
    body.text() += R"({"table":)";
    append_json_string(body.text(), request.table);
    body.text() += R"(,"version":)";
    body.text() += std::to_string(values_.version());
    body.text() += R"(,"results":[)";
    fill(body, request.keys);
    if (body.rest()) {
      keys_.assign(request.keys.begin(), request.keys.end());
    }
    return body;
  }

 private:
  template <typename Keys>
  void fill(Body& body, const Keys& keys) {
    while (index_ < values_.size()) {
      if (body.text().size() >= part_bytes) {
        body.continue_with([self = shared_from_this()] { return self->next_part(); });
        return;
      }
      if (unrendered_) {
        append_slice(body.text());
      } else {
        begin_result(body, keys[index_]);
      }
      if (!unrendered_) {
        body.text() += '}';
        ++index_;
      }
    }
    body.text() += "]}";
  }

  Body next_part() {
    Body body;
    body.keep(shared_from_this(), held_bytes_);
    fill(body, keys_);
    return body;
  }

  void begin_result(Body& body, std::string_view key) {
    std::string& out = body.text();
    out += std::string_view(R"(,{"key":)").substr(index_ == 0 ? 1 : 0);
    if (encoding_ == KeyEncoding::utf8) {
      append_json_string(out, key);
    } else {
      append_json_string(out, encode_key(key, encoding_));
    }
    const auto value = values_[index_];
    if (!value) {
      const bool missing = values_.status(index_) == ValueStatus::missing;
      out += missing ? R"(,"status":"missing")" : R"(,"status":"unavailable")";
      return;
    }
    if (selects_) {
      append_selected_page(out, *value);
      return;
    }
    out += R"(,"status":"found","value":)";
    if (type_.renders_in_slices()) {
      out += '"';
      unrendered_ = value;
    } else if (const auto json = type_.render(*value, scratch_); json.data() == value->data()) {
      body.append_value(json);
    } else {
      out += json;
    }
  }

  void append_slice(std::string& out) {
    const std::string_view slice = unrendered_->substr(0, slice_bytes);
    const std::string_view in_quotes = type_.render(slice, scratch_);
    out += in_quotes.substr(1, in_quotes.size() - 2);
    unrendered_->remove_prefix(slice.size());
    if (unrendered_->empty()) {
      out += '"';
      unrendered_.reset();
    }
  }

  Values values_;
  const TableType& type_;
  KeyEncoding encoding_;
  bool selects_ = false;
  std::uint64_t held_bytes_ = 0;
  std::vector<std::string> keys_;  // Copied only if there is a second part.
  std::size_t index_ = 0;
  std::optional<std::string_view> unrendered_;  // Of the string that is open.
  std::string scratch_;
};

}  // namespace

Body json_reply(const ReadRequest& request, Values values) {
  return std::make_shared<JsonRenderer>(std::move(values), request.key_encoding)
      ->first_part(request);
}

}  // namespace cobble::protocol
