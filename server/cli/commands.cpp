#include "cli/commands.hpp"

#include "cli/actions.hpp"
#include "cli/option_kit.hpp"

namespace cobble::cli {
namespace {

Option hash_keys_option(const char* help) {
  return option("hash-keys", "", SETTING(requirements.hash_keys), parse_switch, help);
}

Options layout_options() {
  return {
      option("partitions", "N", SETTING(requirements.partitions), count(1, max_partitions),
             "Partitions of a new table or version [16, or 64 in a cluster]"),
      option("compression", "NAME", SETTING(requirements.compression), parse_compression,
             "Of each value on disk: none or zstd [none]"),
  };
}

Options new_table_options() {
  return join({{option("type", "TYPE", SETTING(requirements.type), parse_value_type,
                       "What the values are: json, text, bytes, pages or events"),
                option("vector-type", "TYPE", SETTING(requirements.vector_type), parse_vector_type,
                       "How a pages table stores vectors: f32, f16 or int8 [f32]"),
                hash_keys_option("Keys are URLs, stored as their hashes")},
               layout_options()});
}

Options replication_options() {
  return {option("replicas", "N", SETTING(replicas), count(1, max_replicas),
                 "Copies of each partition in a cluster [3]"),
          option("nodes", "A,B,C", SETTING(pins), parse_list,
                 "Keep the table on these nodes alone; \"\" for any [any]")};
}

Option replace_option() {
  return option("replace", "", SETTING(import.replace), parse_switch,
                "Build a new version from the sources alone, then switch to it");
}

Options import_options() {
  return {
      table_option(),
      option("format", "FORMAT", SETTING(import.format), parse_import_format,
             "json, csv, tsv, dynamodb, files or batches [by name or manifest]"),
      option("key", "FIELD", SETTING(import.key), any_text,
             "The field, dotted path or column of the key [key]"),
      option("value", "FIELD", SETTING(import.value), any_text,
             "That of the value [the whole record]"),
      option("sort-key", "FIELD", SETTING(import.sort_key), some_text,
             "The sort key of a DynamoDB table"),
      option("plain", "", SETTING(import.plain), parse_switch,
             "Store DynamoDB items as ordinary JSON"),

      option("skip-bad", "", SETTING(import.skip_bad), parse_switch,
             "Count and report bad records instead of failing"),
      option("on-duplicate", "RULE", SETTING(import.on_duplicate), parse_on_duplicate,
             "For a key with two different values: error or last [error]"),
      option("threads", "N", SETTING(import.threads), count(0, 1024),
             "Parsing threads [one a core, up to 8]"),
  };
}

Options passage_options() {
  return {
      option("text", "FIELD", SETTING(import.text), some_text,
             "Each record is a passage with this text; those with one key make a page"),
      option("vector", "FIELD", SETTING(import.vector), some_text,
             "The field or column of a passage's vector [vector, if there is one]"),
      option("vectors", "FILE", SETTING(import.vectors), some_text,
             "Instead, a .npy file with a row for each passage"),
      option("embedding", "NAME", SETTING(import.embedding), some_text,
             "The name of those vectors [default]"),
      option("order", "FIELD", SETTING(import.order), some_text,
             "Sort a page's passages by this field [as they come]"),
  };
}

Options event_field_options() {
  return {
      option("time", "FIELD", SETTING(import.time), some_text,
             "Each record is an event at this time, and --key names its ID"),
      option("time-format", "FORMAT", SETTING(import.time_format), some_text,
             "As for strptime, or s, ms, us or ns since 1970 [by the look of it]"),
      option("event-id", "FIELD", SETTING(import.event_id), some_text,
             "What tells apart the events of one ID and time [made from the record]"),
  };
}

Options event_table_options() {
  return {
      option("retention", "TIME", SETTING(events.retention), parse_seconds,
             "Drop events this old [keep them]"),
      option("accept-limit", "TIME", SETTING(events.accept_limit), parse_seconds,
             "Refuse events that arrive this late [take any]"),
      option("slice", "TIME", SETTING(events.slice), parse_seconds,
             "Events expire in slices this long [7d]"),
      option("bucket", "TIME", SETTING(events.bucket), parse_seconds,
             "The first slices' time buckets [1d]"),
      option("event-buckets", "N", SETTING(events.event_buckets), count(1, max_event_buckets),
             "How many ways each of those is spread [1]"),
  };
}

Options build_options() {
  return {
      option("out", "DIR|s3://...", SETTING(build.out), some_text,
             "Where every worker of this build writes; required"),
      option("shard", "I/N", SETTING(build.shard), parse_shard,
             "This is worker I of N, from 0, and the sources are its own [0/1]"),
      option("split", "", SETTING(build.split), parse_switch,
             "Every worker has the same sources: read only this shard's share of the files"),
  };
}

Result<void> check_build(const Settings& settings) {
  return settings.build.out.empty() ? usage_error("build needs --out DIR or --out s3://...")
                                    : Result<void>();
}

Options key_options() {
  return {table_option(), hash_keys_option("The keys are URLs: use their hashes"),
          option("key-encoding", "NAME", SETTING(key_encoding), parse_key_encoding,
                 "How the keys are spelled: utf8, hex or base64 [utf8]")};
}

Command table_command(const char* name, const char* help, Result<void> (*run)(const Settings&),
                      Options options = {}) {
  return {.group = "table",
          .name = name,
          .help = help,
          .operands = "TABLE",
          .options = std::move(options),
          .run = run};
}

}  // namespace

Result<Shard> parse_shard(Text text) {
  const std::size_t slash = text.find('/');
  if (slash == std::string::npos) {
    return usage_error("write it as I/N, such as 0/4 for the first of four workers");
  }
  COBBLE_ASSIGN(const std::uint32_t shards, parse_count(text.substr(slash + 1), 1, max_shards));
  COBBLE_ASSIGN(const std::uint32_t index, parse_count(text.substr(0, slash), 0, shards - 1));
  return Shard{index, shards};
}

Option table_option() {
  return option("table", "TABLE", SETTING(table), some_text, "The table [default]");
}

Option json_option() { return option("json", "", SETTING(json), parse_switch, "Print JSON"); }

Options store_options() {
  return {
      option("cache", "SIZE", SETTING(store.cache_bytes), parse_size,
             "Memory for cached values [1GiB]"),
      option("io", "MODE", SETTING(store.io),
             one_of<IoMode>(
                 {{"auto", IoMode::automatic}, {"uring", IoMode::uring}, {"pread", IoMode::pread}}),
             "How to read the disk: auto, uring or pread [auto]"),
      option("catalog", "postgres://...", SETTING(store.catalog), some_text,
             "A cluster's catalog [none: stand-alone]"),
      option("objects", "DIR|s3://...", SETTING(store.objects), some_text,
             "A cluster's object store, or where a new store keeps a second copy of its files"),
      option("state", "postgres://...", SETTING(store.pillar_state), some_text,
             "A database of its own for Pillar [beside the catalog]"),
      option("tls-ca", "FILE", SETTING(client.tls_ca), some_text,
             "The authorities that servers must be signed by [the system's]"),
      option("max-read-bytes", "SIZE", SETTING(store.max_read_bytes), parse_size,
             "The most that one read may return [256MiB]"),
      option("keep-previous", "TIME", SETTING(store.keep_previous), parse_seconds,
             "How long a replaced version can be rolled back to [1d]"),
  };
}

const Options& connection_options() {
  static const Options options =
      join({{option("url", "URL", SETTING(client.url), some_text,
                    "The server to talk to [http://127.0.0.1:7070]"),
             option("token", "TOKEN", SETTING(client.token), parse_token, "The server's token"),
             option("data", "DIR", SETTING(store.data), some_text,
                    "Open this data directory instead, or a --catalog, with the options below")},
            store_options()});
  return options;
}

std::vector<Command> data_commands() {
  return {
      {.name = "import",
       .help = "Load files, directories, s3://... or standard input (-), whole or not at all",
       .operands = "SOURCE...",
       .options = join({import_options(),
                        {replace_option()},
                        passage_options(),
                        event_field_options(),
                        new_table_options()}),
       .run = import_sources},
      {.name = "build",
       .help = "Turn sources into batch files with no server, for one import to commit",
       .operands = "SOURCE...",
       .options = join({build_options(),
                        import_options(),
                        {replace_option()},
                        passage_options(),
                        new_table_options()}),
       .connects = false,
       .check = check_build,
       .run = build_shard},
      {.name = "get",
       .help = "Print the values of keys, as /batch_get does",
       .operands = "KEY...",
       .options = key_options(),
       .run = get_keys},
      {.name = "delete",
       .help = "Delete keys",
       .operands = "KEY...",
       .options = key_options(),
       .run = delete_keys},
      {.name = "export",
       .help = "Print a table as JSON Lines, from which import reproduces it",
       .options = {table_option()},
       .run = export_table},
  };
}

std::vector<Command> upkeep_commands() {
  return {
      {.group = "table",
       .name = "list",
       .help = "List the tables",
       .options = {json_option()},
       .run = list_tables},
      table_command("create", "Create an empty table", create_table,
                    join({new_table_options(), event_table_options(), replication_options()})),
      table_command("drop", "Delete a table and all its versions", drop_table),
      table_command("prepare", "Begin the version that an import with --replace will fill",
                    prepare_table, layout_options()),
      table_command("rollback", "Switch back to the previous version", rollback_table),
      table_command("place", "Change which nodes of a cluster hold a table", place_table,
                    replication_options()),
      table_command("compact", "Reclaim the space of old records now", compact_table),
      {.name = "status",
       .help = "Show the state of the store and its tables",
       .options = {json_option()},
       .run = show_status},
      {.name = "verify",
       .help = "Read every checksum, or compare a table with its source, and fail on a finding",
       .options = join({{json_option(),
                         list_option("against", "SOURCE", SETTING(import.sources),
                                     "Compare --table with this, read as an import would read it"),
                         hash_keys_option("The source's keys are URLs")},
                        import_options(),
                        passage_options()}),
       .run = verify},
      {.name = "backup",
       .help = "Copy the store, as it is now, to a directory or s3://bucket/prefix",
       .operands = "DESTINATION",
       .options = {option("keep", "N", SETTING(backup.keep), count(1, UINT32_MAX),
                          "Then remove all but the newest N backups there [keep all]"),
                   option("verify", "", SETTING(backup.verify), parse_switch,
                          "Also check the files that are already there, and replace damaged ones")},
       .run = back_up},
      {.name = "restore",
       .help = "Fill a new data directory, or an empty cluster, from a backup",
       .operands = "SOURCE",
       .options =
           join({{option("data", "DIR", SETTING(store.data), some_text, "The new data directory"),
                  option("backup", "N", SETTING(backup_number), count(1, UINT32_MAX),
                         "Which backup [the newest]")},
                 store_options()}),
       .connects = false,
       .check =
           [](const Settings& settings) {
             return settings.store.data.empty() == settings.store.catalog.empty()
                        ? usage_error("restore needs --data DIR, or else --catalog and --objects")
                        : Result<void>();
           },
       .run = restore},
  };
}

const std::vector<Command>& commands() {
  static const std::vector<Command> all = [] {
    std::vector<Command> joined;
    for (const auto& group : {serving_commands(),
                              data_commands(),
                              upkeep_commands(),
                              node_commands(),
                              pillar_commands(),
                              event_commands(),
                              {cost_command()}}) {
      joined.append_range(group);
    }
    return joined;
  }();
  return all;
}

}  // namespace cobble::cli
