// Opening the store or the connection.
#include "cli/actions.hpp"

namespace cobble::cli {

StoreOptions store_options_of(const Settings& settings) {
  StoreOptions options = settings.store;
  options.cluster.token =
      settings.server.token.empty() ? settings.client.token : settings.server.token;
  options.cluster.tls_ca = settings.client.tls_ca;
  return options;
}

Result<Database> open_database(const Settings& settings, IfMissing if_missing) {
  if (settings.store.data.empty() && settings.store.catalog.empty()) {
    ClientOptions options = settings.client;
    options.route = false;  // A command is over before routing would repay learning the map.
    auto client = Client::connect(options);
    if (!client && client.error().code == ErrorCode::unavailable) {
      return Error{ErrorCode::unavailable,
                   client.error().message + "; start `cobble serve`, or give --url or --data"};
    }
    COBBLE_TRY(client);
    return Database(std::move(client).value());
  }
  StoreOptions options = store_options_of(settings);
  options.create = if_missing == IfMissing::create;
  auto store = Store::open(options);
  if (!store && store.error().code == ErrorCode::locked) {
    return Error{ErrorCode::locked,
                 store.error().message + "; if that is a server, reach it with --url"};
  }
  COBBLE_TRY(store);
  return Database(std::move(store).value());
}

Result<Table> open_table(const Settings& settings, IfMissing if_missing) {
  COBBLE_ASSIGN(const Database database, open_database(settings, if_missing));
  return database.table(settings.table);
}

}  // namespace cobble::cli
