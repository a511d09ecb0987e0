// What stands behind `Pillar`: its database, or a server.
#pragma once

#include <cobble/pillar.hpp>

#include "pillar/update.hpp"

namespace cobble {

namespace pillar {

/// Records for one transaction.
struct Intake {
  struct Item {
    std::string_view json;
    std::string origin;
    std::string fault{};  ///< If it is already known to be bad.
  };

  std::vector<Item> items{};
  /// If an input is named, its position moves in the same transaction, which fails with `conflict`
  /// unless it is at `from`. An input that is unknown is at "".
  std::string input{};
  std::string from{};
  std::string to{};
  Bases bases{};
  std::shared_ptr<const void> storage{};  ///< Keeps the items' text alive.
};

struct ScanRequest {
  std::string after{};
  std::string end{};
  std::uint32_t limit = 0;
};

struct ScanReply {
  static constexpr std::size_t most_bytes = 32 * mebibyte;

  std::string last_key{};  ///< Empty at the end.
  std::string lines{};     ///< Those that are neither deleted nor blocked.
};

}  // namespace pillar

/// The calls that `Pillar` also has mean the same.
class PillarService {
 public:
  virtual ~PillarService() = default;

  /// Does what needs no database, so that it can overlap the last commit. The result commits.
  using Commit = std::function<Result<LoadReport>()>;
  virtual Commit prepare(pillar::Intake intake) = 0;
  virtual Result<std::string> position(std::string_view input) = 0;
  virtual Result<pillar::ScanReply> scan(const pillar::ScanRequest& request) = 0;

  virtual Result<std::string> get(std::string_view url) = 0;
  virtual Result<void> set_blocked(std::string_view url, bool blocked) = 0;
  virtual Result<void> set_subset(const Subset& subset) = 0;
  virtual Result<void> drop_subset(std::string_view name) = 0;
  virtual Result<DeliveryReport> rebuild(std::string_view table) = 0;
  virtual Result<DeliveryReport> deliver(const DeliveryOptions& options) = 0;
  virtual Result<std::vector<Reject>> rejects(std::uint64_t after) = 0;
  virtual Result<void> clear_rejects() = 0;
  virtual Result<PillarStatus> status() = 0;
};

struct PillarAccess {
  static PillarService& service(const Pillar& pillar) { return *pillar.service_; }
};

/// Sends POST /pillar/`action`, and gives the reply. `is_long` lifts the limit on time.
using PillarPost =
    std::function<Result<std::string>(std::string_view action, std::string body, bool is_long)>;
std::unique_ptr<PillarService> make_remote_pillar(PillarPost post);

}  // namespace cobble
