// The serve and route commands.
#include "cli/actions.hpp"
#include "cli/console.hpp"
#include "cli/option_kit.hpp"

#include <unistd.h>

#include <array>
#include <thread>

namespace cobble::cli {
namespace {

Options listener_options() {
  return {
      option("listen", "HOST:PORT", SETTING(server.listen), some_text,
             "Where to serve HTTP; port 0 takes a free one [127.0.0.1:7070]"),
      option("redis-listen", "HOST:PORT", SETTING(server.redis_listen), any_text,
             "Where to serve the Redis protocol [off]"),
      option("redis-table", "TABLE", SETTING(server.redis_table), some_text,
             "The table that Redis clients read [default]"),
      option("threads", "N", SETTING(server.threads), count(0, 1024),
             "Network threads [one a core]"),
      option("token", "TOKEN", SETTING(server.token), some_text,
             "Require this token; in a cluster, give all the same"),
      option("read-token", "TOKEN", SETTING(server.read_token), some_text,
             "A second token, which allows only reads"),
      option("no-auth", "", SETTING(server.no_auth), parse_switch,
             "Listen beyond loopback without a token"),
      option("tls-cert", "FILE", SETTING(server.tls_certificate), some_text,
             "Speak only TLS, with this certificate chain"),
      option("tls-key", "FILE", SETTING(server.tls_key), some_text, "Its private key"),
      list_option("allow-host", "NAME", SETTING(server.allowed_hosts),
                  "Another name by which clients reach a server without a token; may be repeated"),
      list_option("feed-root", "DIR|s3://...", SETTING(server.feed_roots),
                  "Allow subsets whose feeds lie below this; may be repeated"),
      list_option("import-root", "DIR|s3://...", SETTING(server.import_roots),
                  "Allow POST /import of what lies below this; may be repeated"),
  };
}

Options server_limit_options() {
  return {
      option("max-connections", "N", SETTING(server.max_connections), count(1, 1'000'000),
             "The most open connections [4096]"),
      option("max-body-bytes", "SIZE", SETTING(server.max_body_bytes), parse_size,
             "The largest request [257MiB]"),
      option("request-memory", "SIZE", SETTING(server.request_memory_bytes), parse_size,
             "Memory for all requests being received [512MiB]"),
      option("reply-memory", "SIZE", SETTING(server.reply_memory_bytes), parse_size,
             "Memory for all replies that clients have yet to take [512MiB]"),
      option("idle-timeout", "TIME", SETTING(server.idle_timeout), parse_duration,
             "How long a connection may rest between requests [5m]"),
      option("stall-timeout", "TIME", SETTING(server.stall_timeout), parse_duration,
             "How long a client may stall within a request or reply [30s]"),
      option("stop-timeout", "TIME", SETTING(server.stop_timeout), parse_duration,
             "How long a stop waits for clients [10s]"),
  };
}

Options routing_options() {
  return {
      option("zone", "ZONE", SETTING(store.zone), some_text, "Where this process lies [nowhere]"),
      option("hedge-budget", "SHARE", SETTING(store.cluster.hedge_budget), parse_share,
             "Hedges for each request that succeeds; 0 for none [5%]"),
      list_option("seed", "URL", SETTING(store.cluster.seeds),
                  "A node to learn the placement from if the catalog is away; may be repeated"),
  };
}

Options node_options() {
  return {
      option("node-id", "NAME", SETTING(store.cluster.node), some_text,
             "The node's name [its directory's, or a new one]"),
      option("advertise", "HOST:PORT", SETTING(advertise), some_text,
             "Where others reach the node [where it listens]"),
      option("replace-after", "TIME", SETTING(store.cluster.replace_after), parse_duration,
             "How long a node may be down before others take its partitions [10m]"),
      option("max-lag", "TIME", SETTING(store.cluster.max_lag), parse_duration,
             "How far a copy may fall behind the best, and still be read [10s]"),
      option("grace", "TIME", SETTING(store.cluster.grace), parse_duration,
             "How long a compacted file stays in the log, and then in the object store [15m]"),
  };
}

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

bool listens_everywhere(std::string_view address) {
  return address.starts_with("0.0.0.0:") || address.starts_with("[::]:");
}

Result<void> run_server(const Settings& settings, const StoreOptions& options) {
  server::ServerOptions serving = settings.server;
  if (!settings.advertise.empty()) {
    serving.allowed_hosts.push_back(settings.advertise);
  } else if (options.cluster.node) {
    serving.allowed_hosts.push_back(host_name());
  }
  COBBLE_ASSIGN(const Store store, Store::open(options));
  std::jthread lorry;
  return server::serve(store, serving, [&](const server::Addresses& addresses) -> Result<void> {
    if (options.catalog.empty()) {
      lorry = std::jthread([&store](std::stop_token stop) {
        deliver_until_stopped(store.pillar(), {.stop = std::move(stop)});
      });
    }
    const std::string scheme = addresses.secure ? "https://" : "http://";
    if (options.cluster.node) {
      // The host as it was given, since a certificate may name that.
      const std::string& listen = serving.listen;
      const std::string own =
          (listens_everywhere(listen) ? host_name() : listen.substr(0, listen.rfind(':'))) +
          addresses.http.substr(addresses.http.rfind(':'));
      COBBLE_TRY(store.advertise(scheme + (settings.advertise.empty() ? own : settings.advertise)));
    }
    say("listening on " + scheme + addresses.http);
    if (!addresses.redis.empty()) {
      say("redis on " + addresses.redis);
    }
    return {};
  });
}

Result<void> serve(const Settings& settings) {
  StoreOptions options = store_options_of(settings);
  if (options.data.empty()) {
    options.data = "cobble-data";
  }
  if (!options.catalog.empty()) {
    options.cluster.node = options.cluster.node.value_or("");
  }
  return run_server(settings, options);
}

Result<void> route(const Settings& settings) {
  return run_server(settings, store_options_of(settings));
}

Result<void> check_serve(const Settings& settings) {
  if (settings.store.catalog.empty() &&
      (settings.store.cluster.node || !settings.advertise.empty())) {
    return usage_error("--node-id and --advertise are for a node, which needs --catalog");
  }
  return server::check_options(settings.server);
}

Result<void> check_route(const Settings& settings) {
  if (settings.store.catalog.empty() || settings.store.objects.empty()) {
    return usage_error("route needs --catalog and --objects");
  }
  return server::check_options(settings.server);
}

}  // namespace

std::vector<Command> serving_commands() {
  return {
      {.name = "serve",
       .help = "Serve a data directory, alone or as a node of a cluster",
       .options = join({{option("data", "DIR", SETTING(store.data), some_text,
                                "The data directory [./cobble-data]")},
                        listener_options(),
                        store_options(),
                        routing_options(),
                        node_options(),
                        server_limit_options()}),
       .connects = false,
       .check = check_serve,
       .run = serve},
      {.name = "route",
       .help = "Serve a cluster without holding any of its data",
       .options =
           join({listener_options(), store_options(), routing_options(), server_limit_options()}),
       .connects = false,
       .check = check_route,
       .run = route},
  };
}

}  // namespace cobble::cli
