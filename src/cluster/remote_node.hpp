// One server, as seen from another process.
#pragma once

#include <cobble/client.hpp>

#include "cluster/call_loop.hpp"
#include "cluster/connection_pool.hpp"
#include "cluster/http_call.hpp"
#include "replica/reader.hpp"

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace cobble {

/// How long the server may take, and whether the request may be sent twice.
enum class CallKind : std::uint8_t { read, change, long_job };

struct Call {
  std::string_view method;
  std::string path;
  CallKind kind = CallKind::read;
  std::string body{};
  PieceStream* stream = nullptr;  ///< In place of `body`.
  std::uint64_t stream_bytes = 0;
};

/// Thread-safe. Destruction first finishes the reads under way.
class RemoteNode final : public Reader {
 public:
  /// Does not connect. `trust` is made from the options unless it is given.
  static Result<std::unique_ptr<RemoteNode>> open(const ClientOptions& options,
                                                  std::shared_ptr<const TlsTrust> trust = {});
  RemoteNode(ServerUrl url, const ClientOptions& options, std::shared_ptr<const TlsTrust> trust);

  /// Looks up the host's name. Calls fail until this has succeeded, and then try it themselves.
  Result<void> resolve() { return pool_.resolve(); }

  void read(const Query& query, ReadCallback done) override;
  Result<Values> read(const Query& query) override;

  /// The body of a successful reply, or the error that the server gave.
  Result<std::string> call(Call call);

  /// The two halves of `read`, for a caller that drives the call itself.
  std::unique_ptr<HttpCall> begin(const Query& query);
  [[nodiscard]] Result<Values> values_of(Result<HttpResponse> response,
                                         std::optional<std::size_t> key_count) const;

 private:
  [[nodiscard]] HttpRequest request_for(Call call) const;
  [[nodiscard]] Result<HttpResponse> successful(Result<HttpResponse> response) const;

  std::chrono::milliseconds connect_timeout_;
  std::chrono::milliseconds timeout_;
  ConnectionPool pool_;
  std::string common_headers_;
  CallLoop loop_;
};

}  // namespace cobble
