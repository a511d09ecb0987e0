// What the options of every command come to.
#pragma once

#include <cobble/build.hpp>
#include <cobble/client.hpp>
#include <cobble/events.hpp>
#include <cobble/import.hpp>
#include <cobble/keys.hpp>
#include <cobble/pillar.hpp>
#include <cobble/store.hpp>

#include "cli/cost_model.hpp"
#include "server.hpp"

#include <string>
#include <vector>

namespace cobble::cli {

struct Settings {
  /// The sources, keys or table that follow the command.
  std::vector<std::string> operands{};

  /// Commands open the store if `store.data` or `store.catalog` is set, and otherwise connect.
  StoreOptions store{};
  ClientOptions client{};
  server::ServerOptions server{};
  std::string advertise{};

  std::string table{default_table};
  TableRequirements requirements{};
  std::optional<std::uint32_t> replicas{};
  std::optional<std::vector<std::string>> pins{};
  ImportOptions import{};
  BuildOptions build{};  ///< Without its `input`.
  BackupOptions backup{};
  std::optional<std::uint64_t> backup_number{};
  Subset subset{};
  BackfillOptions backfill{};  ///< Its name is its command.
  DeliveryOptions delivery{.drain = false};
  bool clear = false;
  EventOptions events{};
  EventRange range{};
  std::optional<std::uint64_t> limit{};
  std::optional<std::uint64_t> split_bytes{};
  EventWorkload workload{};
  CostWorkload cost{};
  Prices prices = usual_prices();
  bool list_prices = false;
  KeyEncoding key_encoding = KeyEncoding::utf8;
  bool json = false;
};

}  // namespace cobble::cli
