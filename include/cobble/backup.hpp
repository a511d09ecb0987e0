// Backups of a whole store.
#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>

namespace cobble {

struct BackupOptions {
  /// A directory or s3://bucket/prefix, as the caller's process sees it.
  std::string destination{};
  /// Afterwards, remove all but this many of the newest backups there. Unset, all are kept.
  std::optional<std::uint32_t> keep{};
  /// Also read the files that earlier backups left there, and replace any that is damaged.
  bool verify = false;
  std::stop_token stop{};
};

struct RestoreOptions {
  std::string source{};
  /// Which backup; unset for the newest.
  std::optional<std::uint64_t> number{};
  std::stop_token stop{};
};

struct BackupReport {
  std::uint64_t number = 0;  ///< Backups in one place count from 1.
  std::uint64_t tables = 0;
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;
  std::uint64_t files_copied = 0;  ///< The others were already there.
  std::uint64_t bytes_copied = 0;
};

/// A store at one moment, whose files are kept until it ends or has been idle for an hour.
struct HeldSnapshot {
  std::string id{};
  std::string manifest{};  ///< JSON, which lists the files.
};

}  // namespace cobble
