// Requests and replies of a batch read, in each protocol. Replies are only walked, never parsed in
// full or copied, so that the client costs the same little whoever answers.
#pragma once

#include "workload.hpp"

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cobble::bench {

enum class Protocol : std::uint8_t { http_binary, http_json, redis, dynamodb };

struct Endpoint {
  Protocol protocol = Protocol::http_binary;
  std::string address{};  ///< HOST:PORT
  std::string table = "bench";
  std::string token{};
};

using ReplyValues = std::vector<std::optional<std::string_view>>;

/// Replaces the contents of `request`.
void write_request(const Endpoint& endpoint, const Batch& batch, std::string& request);

/// False until `received` is a whole reply; then `values` has one entry a key. Throws if the reply
/// is an error or is malformed.
bool read_reply(Protocol protocol, std::string_view received, const Dataset& dataset,
                const Batch& batch, ReplyValues& values);

/// `members` follow the keys, each after a comma.
void write_http_request(const Endpoint& endpoint, const Batch& batch, std::string& request,
                        std::string_view route = "/batch_get", std::string_view members = "");
/// Nothing until it is whole. Throws if it is an error.
std::optional<std::string_view> http_body(std::string_view text);

/// What a client sends for a batch, and what it does with the reply.
struct Dialogue {
  /// Replaces the contents of `request`.
  std::function<void(const Batch&, std::string& request)> ask{};
  /// Nothing until `received` is a whole reply; then it checks it and gives the bytes of the
  /// values.
  std::function<std::optional<std::uint64_t>(std::string_view received, const Batch&, Check)>
      hear{};
};

/// Reads whole values of `dataset`, which must outlive it.
Dialogue batch_reads(const Endpoint& endpoint, const Dataset& dataset);

std::string redis_command(const std::vector<std::string>& words);
/// A status or a string; nothing until it is whole. Throws if it is an error.
std::optional<std::string_view> read_redis_text(std::string_view received);

}  // namespace cobble::bench
