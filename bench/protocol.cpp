#include "protocol.hpp"

#include "failure.hpp"

#include <endian.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace cobble::bench {
namespace {

constexpr std::string_view line_end = "\r\n";
constexpr std::size_t npos = std::string_view::npos;

[[noreturn]] void reject(std::string_view finding, std::string_view reply) {
  std::string excerpt(reply.substr(0, 400));
  std::ranges::replace_if(excerpt, [](char letter) { return letter < ' ' || letter > '~'; }, ' ');
  throw Failure("wrong reply: " + std::string(finding) + ": " + excerpt);
}

/// Removes `count` bytes from the front of `text`, and returns them.
std::string_view take(std::string_view& text, std::size_t count) {
  if (count > text.size()) {
    reject("it is cut short", text);
  }
  const std::string_view taken = text.substr(0, count);
  text.remove_prefix(count);
  return taken;
}

std::int64_t leading_number(std::string_view text) {
  std::int64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc{}) {
    reject("a number was expected", text);
  }
  return number;
}

void append_bulk(std::string& command, std::string_view word) {
  command.append(1, '$').append(std::to_string(word.size())).append(line_end);
  command.append(word).append(line_end);
}

/// Takes a line such as "$100", if it is whole, and returns its number.
std::optional<std::int64_t> take_redis_header(std::string_view& text, char kind) {
  const std::size_t end = text.find(line_end);
  if (end == npos) {
    return std::nullopt;
  }
  if (text.front() != kind) {
    reject("the server said", text.substr(0, end));
  }
  return leading_number(take(text, end + line_end.size()).substr(1));
}

/// False if the string is not yet whole.
bool take_redis_bulk(std::string_view& text, std::optional<std::string_view>& value) {
  const std::optional<std::int64_t> size = take_redis_header(text, '$');
  value.reset();
  if (!size || *size < 0) {
    return size.has_value();
  }
  if (text.size() < *size + line_end.size()) {
    return false;
  }
  value = take(text, *size);
  take(text, line_end.size());
  return true;
}

bool read_redis_values(std::string_view text, ReplyValues& values) {
  const std::optional<std::int64_t> count = take_redis_header(text, '*');
  if (count && *count != std::ssize(values)) {
    reject("the number of values is not that of the keys", text);
  }
  if (!count ||
      !std::ranges::all_of(values, [&](auto& value) { return take_redis_bulk(text, value); })) {
    return false;
  }
  if (!text.empty()) {
    reject("bytes follow it", text);
  }
  return true;
}

template <typename Number>
Number take_number(std::string_view& text) {
  Number number = 0;
  const std::string_view bytes = take(text, sizeof number);
  std::memcpy(&number, bytes.data(), bytes.size());
  return number;
}

void read_binary_values(std::string_view body, ReplyValues& values) {
  if (le32toh(take_number<std::uint32_t>(body)) != values.size()) {
    reject("the number of values is not that of the keys", body);
  }
  std::string_view sizes = take(body, values.size() * sizeof(std::int64_t));
  for (std::optional<std::string_view>& value : values) {
    const auto size = static_cast<std::int64_t>(le64toh(take_number<std::uint64_t>(sizes)));
    value = size < 0 ? std::nullopt : std::optional(take(body, size));
  }
  if (!body.empty()) {
    reject("bytes follow it", body);
  }
}

/// Steps over each value by the length that it ought to have. Its stamps then show if it had.
void read_json_values(std::string_view body, std::string_view before_value, const Dataset& dataset,
                      const Batch& batch, ReplyValues& values) {
  for (std::size_t index = 0; index < batch.size(); ++index) {
    const std::string_view key = batch[index].text();
    const std::size_t found = body.find(key);
    if (found == npos) {
      reject("a key has no result", key);
    }
    take(body, found + key.size());
    values[index].reset();
    if (body.starts_with(before_value)) {
      take(body, before_value.size());
      values[index] = take(body, dataset.value_size(batch[index]));
    }
  }
}

void write_dynamodb_request(const Endpoint& endpoint, const Batch& batch, std::string& request) {
  std::string body = R"({"RequestItems":{")" + endpoint.table + R"(":{"Keys":[)";
  for (const Key& key : batch) {
    body.append(R"({"id":{"S":")").append(key.text()).append(R"("}},)");
  }
  body.back() = ']';
  body += "}}}";
  request.assign("POST / HTTP/1.1\r\nHost: ").append(endpoint.address);
  request.append("\r\nX-Amz-Target: DynamoDB_20120810.BatchGetItem\r\nContent-Length: ");
  request.append(std::to_string(body.size())).append("\r\n\r\n").append(body);
}

}  // namespace

std::optional<std::string_view> http_body(std::string_view text) {
  constexpr std::string_view head_end = "\r\n\r\n";
  constexpr std::string_view length_field = "\r\ncontent-length: ";
  const std::size_t end = text.find(head_end);
  if (end == npos) {
    return std::nullopt;
  }
  const std::string_view head = take(text, end + head_end.size());
  const auto field = std::ranges::search(head, length_field, {}, [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  });
  if (field.empty()) {
    reject("it has no Content-Length", head);
  }
  if (std::ssize(text) < leading_number({field.end(), head.end()})) {
    return std::nullopt;
  }
  if (!head.starts_with("HTTP/1.1 200")) {
    reject(head.substr(0, head.find(line_end)), text);
  }
  return text;
}

void write_http_request(const Endpoint& endpoint, const Batch& batch, std::string& request,
                        std::string_view route, std::string_view members) {
  constexpr std::string_view opening = R"({"table":")";
  constexpr std::string_view middle = R"(","keys":[)";
  const std::size_t key_bytes = batch.front().text().size() + std::strlen(R"("",)");
  const std::size_t body_bytes = opening.size() + endpoint.table.size() + middle.size() +
                                 batch.size() * key_bytes + members.size() + 1;

  request.assign("POST ").append(route).append(" HTTP/1.1\r\nHost: ").append(endpoint.address);
  if (endpoint.protocol == Protocol::http_binary) {
    request.append("\r\nAccept: application/x-cobble-batch");
  }
  if (!endpoint.token.empty()) {
    request.append("\r\nAuthorization: Bearer ").append(endpoint.token);
  }
  request.append("\r\nContent-Length: ").append(std::to_string(body_bytes)).append("\r\n\r\n");
  request.append(opening).append(endpoint.table).append(middle);
  for (const Key& key : batch) {
    request.append(1, '"').append(key.text()).append("\",");
  }
  request.back() = ']';
  request.append(members).append(1, '}');
}

void write_request(const Endpoint& endpoint, const Batch& batch, std::string& request) {
  if (endpoint.protocol == Protocol::dynamodb) {
    write_dynamodb_request(endpoint, batch, request);
    return;
  }
  if (endpoint.protocol != Protocol::redis) {
    write_http_request(endpoint, batch, request);
    return;
  }
  request.assign(1, '*').append(std::to_string(batch.size() + 1)).append(line_end);
  append_bulk(request, "MGET");
  for (const Key& key : batch) {
    append_bulk(request, key.text());
  }
}

bool read_reply(Protocol protocol, std::string_view received, const Dataset& dataset,
                const Batch& batch, ReplyValues& values) {
  values.resize(batch.size());
  if (protocol == Protocol::redis) {
    return read_redis_values(received, values);
  }
  const std::optional<std::string_view> body = http_body(received);
  if (body && protocol == Protocol::http_binary) {
    read_binary_values(*body, values);
  } else if (body) {
    const char* const before_value =
        protocol == Protocol::dynamodb ? R"("},"text":{"S":)" : R"(","status":"found","value":)";
    read_json_values(*body, before_value, dataset, batch, values);
  }
  return body.has_value();
}

Dialogue batch_reads(const Endpoint& endpoint, const Dataset& dataset) {
  return {.ask = [endpoint](const Batch& batch,
                            std::string& request) { write_request(endpoint, batch, request); },
          .hear = [protocol = endpoint.protocol, &dataset, values = ReplyValues()](
                      std::string_view received, const Batch& batch,
                      Check check) mutable -> std::optional<std::uint64_t> {
            if (!read_reply(protocol, received, dataset, batch, values)) {
              return std::nullopt;
            }
            std::uint64_t bytes = 0;
            for (std::size_t index = 0; index < batch.size(); ++index) {
              dataset.check(batch[index], values[index], check);
              bytes += values[index]->size();
            }
            return bytes;
          }};
}

std::string redis_command(const std::vector<std::string>& words) {
  std::string command(1, '*');
  command.append(std::to_string(words.size())).append(line_end);
  for (const std::string& word : words) {
    append_bulk(command, word);
  }
  return command;
}

std::optional<std::string_view> read_redis_text(std::string_view received) {
  if (received.starts_with('+') && received.ends_with(line_end)) {
    return received.substr(1, received.size() - 1 - line_end.size());
  }
  std::optional<std::string_view> text;
  return take_redis_bulk(received, text) ? std::optional(text.value_or("")) : std::nullopt;
}

}  // namespace cobble::bench
