// Writes and imports: planning their files, and adding those to the logs.
#include "base/errors.hpp"
#include "base/random.hpp"
#include "catalog/catalog.hpp"
#include "catalog/races.hpp"
#include "catalog/steps.hpp"
#include "types/embeddings.hpp"
#include "types/options_json.hpp"
#include "types/table_rules.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <sstream>

namespace cobble {
namespace {

/// What an upload replaces if its table does not exist when it begins.
constexpr VersionId no_table_yet{};

struct Upload {
  std::string table;
  UploadPlan plan;
  std::optional<VersionId> replaces;
};

bool has_layout(const UploadPlan& plan, std::uint32_t partitions) {
  return std::ranges::contains(plan.layouts, partitions);
}

Result<UploadPlan> make_plan(const std::vector<Version>& versions, const UploadRequest& request,
                             std::uint32_t partitions) {
  UploadPlan plan{.id = random_name()};
  if (const Version* const current = steps::with_role(versions, Role::current)) {
    COBBLE_TRY(check_requirements(request.table, current->options, request.requirements));
    plan.options = options_for_new_table(request.requirements, current->options);
    plan.options.hash_keys = current->options.hash_keys;
  } else {
    plan.options = options_for_new_table(request.requirements,
                                         {.type = request.default_type, .partitions = partitions});
  }
  plan.layouts = {plan.options.partitions};
  for (const Version& version : versions) {
    if (!has_layout(plan, version.options.partitions)) {
      plan.layouts.push_back(version.options.partitions);
    }
  }
  return plan;
}

Result<Upload> find_upload(Transaction& sql, std::string_view id) {
  const SqlRows rows =
      sql.run("SELECT table_name, options, layouts, replaces FROM uploads WHERE id = $1", id);
  if (rows.empty()) {
    return fail(ErrorCode::not_found,
                "there is no upload {}: it ended or expired, the store restarted, or a later "
                "replace took over",
                quote(id));
  }
  const SqlRow& row = rows.front();
  Upload upload{.table = row[0].text(), .plan = {.id = std::string(id)}, .replaces = {}};
  COBBLE_ASSIGN(upload.plan.options, options_from_json(row[1].text()));
  std::istringstream layouts(row[2].text());
  upload.plan.layouts.assign(std::istream_iterator<std::uint32_t>(layouts), {});
  if (!row[3].is_null()) {
    upload.replaces = row[3].number<VersionId>();
  }
  return upload;
}

std::optional<Catalog::UploadCommit> earlier_commit(Transaction& sql, std::string_view id) {
  const SqlRows rows = sql.run("SELECT table_name, number, version FROM commits WHERE id = $1", id);
  if (rows.empty()) {
    return std::nullopt;
  }
  return Catalog::UploadCommit{rows[0][0].text(),
                               {rows[0][1].number<WriteToken>(), rows[0][2].number()}};
}

void record_commit(Transaction& sql, std::string_view id, const Catalog::UploadCommit& commit,
                   std::int64_t now) {
  sql.run("INSERT INTO commits VALUES ($1, $2, $3, $4, $5)", id, commit.receipt.token, commit.table,
          commit.receipt.version, now);
}

/// The embeddings must suit the current version. Another may be of other models, and keeps its own.
Result<void> learn(Transaction& sql, const Version& version, const TableOptions& written) {
  const Embeddings& added = written.embeddings;
  TableOptions options = version.options;
  if (version.role == Role::current && options.key_attributes.empty()) {
    options.key_attributes = written.key_attributes;
  }
  if (version.role == Role::current) {
    COBBLE_TRY(add_embeddings(options.embeddings, added));
  } else {
    for (const auto& embedding : added) {
      std::ignore = add_embeddings(options.embeddings, {embedding});
    }
  }
  if (options != version.options) {
    steps::set_options(sql, version.id, options);
  }
  return {};
}

/// A new version has the embeddings of its import, and then of the writes that it has logged.
Result<void> adopt_import(Transaction& sql, const Upload& upload) {
  COBBLE_ASSIGN(const auto versions, steps::versions(sql, upload.table));
  for (Version version : versions) {
    if (version.id == upload.replaces) {
      const Embeddings logged =
          std::exchange(version.options.embeddings, upload.plan.options.embeddings);
      version.options.key_attributes = upload.plan.options.key_attributes;
      steps::set_options(sql, version.id, version.options);
      COBBLE_TRY(learn(sql, version, {.embeddings = logged}));
    }
  }
  return {};
}

/// Returns the number of the current version.
Result<std::uint64_t> append_to_all_versions(Transaction& sql, std::string_view table,
                                             const UploadPlan& plan,
                                             std::span<const BatchObject> files) {
  COBBLE_ASSIGN(std::vector<Version> versions, steps::versions(sql, table));
  if (versions.empty()) {
    versions.push_back(steps::add_table(sql, table, plan.options));
  }
  for (const Version& version : versions) {
    const TableOptions& options = version.options;
    if (options.type != plan.options.type || options.vector_type != plan.options.vector_type ||
        options.events != plan.options.events || (options.hash_keys && !plan.options.hash_keys) ||
        !has_layout(plan, options.partitions)) {
      return lost_race(fmt::format("the settings of table {} changed", quote(table)));
    }
    COBBLE_TRY(learn(sql, version, plan.options));
    for (const BatchObject& file : files) {
      if (file.summary.partitions == options.partitions) {
        steps::append_file(sql, version.id, file);
      }
    }
  }
  return steps::with_role(versions, Role::current)->number;
}

/// Places the files before the writes that the version has logged, and returns its number.
std::uint64_t fill_version(Transaction& sql, VersionId version,
                           std::span<const BatchObject> files) {
  std::int64_t rank = -std::ssize(files);
  for (const BatchObject& file : files) {
    steps::list_file(sql, {version, file.summary.partition}, file, rank++, 0);
  }
  steps::change_map(sql);
  return sql
      .value("UPDATE versions SET role = $1 WHERE id = $2 RETURNING number", Role::loaded, version)
      .number();
}

}  // namespace

void steps::drop_upload(Transaction& sql, std::string_view upload) {
  release_objects(
      sql, sql.texts("DELETE FROM upload_files WHERE upload_id = $1 RETURNING object", upload));
  sql.run("DELETE FROM uploads WHERE id = $1", upload);
}

void steps::drop_uploads_into(Transaction& sql, VersionId version) {
  for (const std::string& upload :
       sql.texts("SELECT id FROM uploads WHERE replaces = $1", version)) {
    drop_upload(sql, upload);
  }
}

Result<UploadPlan> Catalog::plan_write(const UploadRequest& request) {
  COBBLE_ASSIGN(const auto existing, versions(request.table));
  return make_plan(existing, request, settings_.partitions);
}

Result<CommitReceipt> Catalog::commit_write(std::string_view table, const UploadPlan& plan,
                                            std::span<const BatchObject> files,
                                            const StateChange& state) {
  return sql_->compute<CommitReceipt>(
      Access::write, [&](Transaction& sql) -> Result<CommitReceipt> {
        UploadCommit commit{std::string(table), {.token = WriteToken{steps::lock_commits(sql)}}};
        if (const auto earlier = earlier_commit(sql, plan.id)) {
          return earlier->receipt;
        }
        COBBLE_TRY(check_not_orphan(sql, files));
        COBBLE_TRY(steps::change_state(sql, table, state));
        COBBLE_ASSIGN(commit.receipt.version, append_to_all_versions(sql, table, plan, files));
        record_commit(sql, plan.id, commit, now());
        return commit.receipt;
      });
}

Result<UploadPlan> Catalog::begin_upload(const UploadRequest& request) {
  return sql_->compute<UploadPlan>(Access::write, [&](Transaction& sql) -> Result<UploadPlan> {
    steps::lock_commits(sql);
    COBBLE_ASSIGN(const auto versions, steps::versions(sql, request.table));
    UploadPlan plan;
    SqlValue replaces;
    if (request.replace && !versions.empty()) {
      COBBLE_ASSIGN(const Version next,
                    steps::next_version(sql, versions, request.requirements, Role::building));
      steps::drop_uploads_into(sql, next.id);
      plan = {.id = random_name(), .options = next.options, .layouts = {next.options.partitions}};
      plan.options.embeddings.clear();
      plan.options.key_attributes = request.requirements.key_attributes;
      replaces = next.id;
    } else {
      COBBLE_ASSIGN(plan, make_plan(versions, request, settings_.partitions));
      replaces = request.replace ? SqlValue(no_table_yet) : SqlValue();
    }
    TableOptions so_far = plan.options;
    so_far.embeddings.clear();
    sql.run("INSERT INTO uploads VALUES ($1, $2, $3, $4, $5, $6)", plan.id, request.table,
            options_to_json(so_far), fmt::format("{}", fmt::join(plan.layouts, " ")), replaces,
            now());
    return plan;
  });
}

Result<TableOptions> Catalog::upload_options(std::string_view upload) {
  return sql_->compute<TableOptions>(Access::read, [&](Transaction& sql) -> Result<TableOptions> {
    COBBLE_ASSIGN(const Upload found, find_upload(sql, upload));
    return found.plan.options;
  });
}

Result<void> Catalog::add_upload_file(std::string_view upload, std::uint64_t number,
                                      const BatchObject& file, const Embeddings& embeddings) {
  return sql_->transact(Access::write, [&](Transaction& sql) -> Result<void> {
    steps::lock_commits(sql);
    COBBLE_ASSIGN(Upload found, find_upload(sql, upload));
    COBBLE_TRY(add_embeddings(found.plan.options.embeddings, embeddings));
    const BatchSummary& summary = file.summary;
    if (!has_layout(found.plan, summary.partitions)) {
      return fail(ErrorCode::conflict, "the file was built for {} partitions, and table {} has {}",
                  summary.partitions, quote(found.table), found.plan.options.partitions);
    }
    COBBLE_TRY(check_not_orphan(sql, {&file, 1}));
    steps::release_objects(
        sql,
        sql.texts("DELETE FROM upload_files WHERE upload_id = $1 AND number = $2 RETURNING object",
                  upload, number));
    sql.run("INSERT INTO upload_files VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)", upload, number,
            file.object, summary.partition, summary.partitions, summary.records, summary.deletes,
            summary.directory_offset, summary.file_bytes);
    sql.run("UPDATE uploads SET touched_at = $1, options = $2 WHERE id = $3", now(),
            options_to_json(found.plan.options), upload);
    return {};
  });
}

Result<Catalog::UploadCommit> Catalog::commit_upload(std::string_view upload,
                                                     std::uint64_t file_count) {
  return sql_->compute<UploadCommit>(Access::write, [&](Transaction& sql) -> Result<UploadCommit> {
    const WriteToken token{steps::lock_commits(sql)};
    if (auto earlier = earlier_commit(sql, upload)) {
      return std::move(*earlier);
    }
    COBBLE_ASSIGN(const Upload found, find_upload(sql, upload));
    std::vector<BatchObject> files;
    for (const SqlRow& row : sql.run("SELECT " COBBLE_OBJECT_COLUMNS
                                     " FROM upload_files WHERE upload_id = $1 ORDER BY number",
                                     upload)) {
      files.push_back(steps::batch_object(row));
    }
    if (files.size() != file_count) {
      return fail(ErrorCode::conflict, "the upload was to have {} files, but {} arrived",
                  file_count, files.size());
    }
    UploadCommit commit{found.table, {.token = token}};
    if (found.replaces == no_table_yet &&
        !sql.value("SELECT 1 FROM tables WHERE name = $1", found.table).is_null()) {
      return fail(ErrorCode::conflict,
                  "table {} was made while this replace ran, and would lose its records; nothing "
                  "was imported",
                  quote(found.table));
    }
    if (!found.replaces || found.replaces == no_table_yet) {
      COBBLE_ASSIGN(commit.receipt.version,
                    append_to_all_versions(sql, found.table, found.plan, files));
    } else if (files.empty()) {
      return fail(ErrorCode::invalid_argument, "refusing to replace table {} with no records",
                  quote(found.table));
    } else {
      COBBLE_TRY(adopt_import(sql, found));
      commit.receipt.version = fill_version(sql, *found.replaces, files);
    }
    steps::drop_upload(sql, upload);
    record_commit(sql, upload, commit, now());
    return commit;
  });
}

Result<std::uint64_t> Catalog::upload_index_bytes(std::string_view upload) {
  return sql_->compute<std::uint64_t>(Access::read, [&](Transaction& sql) {
    constexpr std::uint64_t record_overhead = 32;
    std::uint64_t bytes = 0;
    for (const SqlRow& row : sql.run(
             "SELECT " COBBLE_OBJECT_COLUMNS " FROM upload_files WHERE upload_id = $1", upload)) {
      const BatchSummary file = steps::batch_object(row).summary;
      bytes += file.directory_bytes() + (file.records * record_overhead) +
               std::min(file.directory_offset, file.records * small_value_bytes);
    }
    const std::uint64_t versions =
        sql.value(
               "SELECT count(*) FROM versions JOIN uploads USING (table_name)"
               " WHERE uploads.id = $1 AND replaces IS NULL",
               upload)
            .number();
    return bytes * std::max<std::uint64_t>(versions, 1);
  });
}

Result<void> Catalog::abort_upload(std::string_view upload) {
  return sql_->transact(Access::write, [&](Transaction& sql) -> Result<void> {
    steps::lock_commits(sql);
    const SqlValue building = sql.value(
        "SELECT versions.id FROM uploads JOIN versions ON versions.id = replaces"
        " WHERE uploads.id = $1 AND role = $2",
        upload, Role::building);
    steps::drop_upload(sql, upload);
    if (!building.is_null()) {
      steps::drop_version(sql, building.number<VersionId>());
    }
    return {};
  });
}

Result<std::vector<std::string>> Catalog::idle_uploads(Time cutoff) {
  return sql_->compute<std::vector<std::string>>(Access::read, [&](Transaction& sql) {
    return sql.texts("SELECT id FROM uploads WHERE touched_at <= $1",
                     cutoff.time_since_epoch().count());
  });
}

}  // namespace cobble
