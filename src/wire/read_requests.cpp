// The forms of a read: the JSON of /batch_get and /select, and the binary query.
#include "base/bytes.hpp"
#include "base/errors.hpp"
#include "wire/client_side.hpp"
#include "wire/fields.hpp"
#include "wire/select_fields.hpp"

#include <algorithm>
#include <array>

namespace cobble::protocol {
namespace {

constexpr std::uint8_t query_format = 1;

/// The bits of a query's second byte.
enum QueryFlag : std::uint8_t {
  is_partial = 1,
  skips_cache = 2,
  has_deadline = 4,
  has_version = 8,
  has_range = 16,
  is_routed = 32,
  all_flags = 63,
};

Error too_many_keys() {
  return fail(ErrorCode::too_large, "too many keys; the limit is {} a read; split the request",
              max_keys_per_read);
}

/// A longer wait is as good as none, and could overflow a clock.
std::chrono::milliseconds deadline_of(std::uint64_t milliseconds) {
  return std::chrono::milliseconds(std::min<std::uint64_t>(milliseconds, INT32_MAX));
}

class BatchGetParser {
 public:
  /// `select` is null for /batch_get.
  Result<ReadRequest> parse(std::string_view text, SelectFields* select = nullptr) {
    std::optional<std::uint64_t> deadline_ms;
    std::optional<WriteToken> after;
    const std::array fields{
        field("table", request_.table),
        Field{"keys", [this](JsonReader& json) { return read_keys(json, Given::keys); }},
        Field{"urls", [this](JsonReader& json) { return read_keys(json, Given::urls); }},
        field("key_encoding", request_.key_encoding),
        field("partial", request_.options.partial),
        field("deadline_ms", deadline_ms),
        field("after", after),
        field("vectors", request_.options.vectors),
    };
    if (select == nullptr) {
      COBBLE_TRY(read_message(text, fields, Unknown::refuse));
    } else {
      std::vector<Field> all = select->fields();
      all.append_range(fields);
      COBBLE_TRY(read_message(text, all, Unknown::refuse));
      COBBLE_ASSIGN(std::string operation, select->operation());
      request_.operation = strings_.keep(std::move(operation));
    }
    if (given_ == Given::nothing) {
      return fail(ErrorCode::invalid_argument, R"(a read needs "keys" or "urls")");
    }
    if (given_ == Given::urls || request_.key_encoding != KeyEncoding::utf8) {
      for (std::string_view& key : request_.keys) {
        COBBLE_ASSIGN(key, strings_.key(key, request_.key_encoding, given_ == Given::urls));
      }
    }
    if (deadline_ms) {
      request_.options.deadline = deadline_of(*deadline_ms);
    }
    request_.options.after = after.value_or(WriteToken{});
    request_.storage = strings_.release();
    return std::move(request_);
  }

 private:
  enum class Given : std::uint8_t { nothing, keys, urls };

  Result<void> read_keys(JsonReader& json, Given given) {
    if (std::exchange(given_, given) != Given::nothing) {
      return fail(ErrorCode::invalid_argument, R"(give "keys" or "urls", not both)");
    }
    constexpr std::size_t usual_batch = 20;
    request_.keys.reserve(usual_batch);
    return json.elements([this, &json]() -> Result<void> {
      if (request_.keys.size() == max_keys_per_read) {
        return too_many_keys();
      }
      COBBLE_ASSIGN(const std::string_view key, strings_.read_string(json));
      request_.keys.push_back(key);
      return {};
    });
  }

  ReadRequest request_;
  StringStore strings_;
  Given given_ = Given::nothing;
};

}  // namespace

Result<ReadRequest> parse_batch_get(std::string_view json) { return BatchGetParser().parse(json); }

Result<ReadRequest> parse_select(std::string_view json) {
  SelectFields select;
  return BatchGetParser().parse(json, &select);
}

std::string query_request(const Query& query) {
  const ReadOptions& options = query.options;
  const int flags = (options.partial ? is_partial : 0) | (options.fill_cache ? 0 : skips_cache) |
                    (options.deadline ? has_deadline : 0) | (options.version ? has_version : 0) |
                    (query.range ? has_range : 0) | (query.version_id != 0 ? is_routed : 0);
  std::string out;
  put_fixed(out, query_format);
  put_fixed(out, static_cast<std::uint8_t>(flags));
  put_sized(out, query.table);
  put_sized(out, query.operation);
  put_varint(out, static_cast<std::uint64_t>(options.after));
  if (options.deadline) {
    put_varint(out, std::max<std::int64_t>(options.deadline->count(), 0));
  }
  if (options.version) {
    put_varint(out, *options.version);
  }
  if (query.version_id != 0) {
    put_fixed(out, query.version_id);
  }
  if (query.range) {
    put_fixed(out, query.range->partition);
    put_sized(out, query.range->start);
    put_sized(out, query.range->end);
    put_fixed(out, query.range->max_keys);
    put_fixed(out, query.range->max_bytes);
  }
  put_varint(out, query.keys.size());
  for (const std::string_view key : query.keys) {
    put_sized(out, key);
  }
  return out;
}

Result<ReadRequest> parse_query(std::string_view bytes) {
  ByteReader in(bytes);
  const auto format = in.fixed<std::uint8_t>();
  const auto flags = in.fixed<std::uint8_t>();
  if (format != query_format || flags > all_flags) {
    return fail(ErrorCode::invalid_argument, "this is not a binary query of format {}",
                query_format);
  }
  ReadRequest request;
  request.table = in.sized();
  request.operation = in.sized();
  request.options.partial = (flags & is_partial) != 0;
  request.options.fill_cache = (flags & skips_cache) == 0;
  request.options.after = WriteToken{in.varint()};
  if ((flags & has_deadline) != 0) {
    request.options.deadline = deadline_of(in.varint());
  }
  if ((flags & has_version) != 0) {
    request.options.version = in.varint();
  }
  if ((flags & is_routed) != 0) {
    request.version_id = in.fixed<std::uint64_t>();
  }
  if ((flags & has_range) != 0) {
    request.range = KeyRange{.partition = in.fixed<std::uint32_t>(),
                             .start = in.sized(),
                             .end = in.sized(),
                             .max_keys = in.fixed<std::uint32_t>(),
                             .max_bytes = in.fixed<std::uint64_t>()};
  }
  const std::uint64_t count = in.varint();
  if (count > max_keys_per_read) {
    return too_many_keys();
  }
  request.keys.resize(count);
  std::ranges::generate(request.keys, [&in] { return in.sized(); });
  if (!in.finished()) {
    return fail(ErrorCode::invalid_argument, "the binary query is cut short or too long");
  }
  return request;
}

}  // namespace cobble::protocol
