#include "support/test_store.hpp"

#include "log/publisher.hpp"

#include <algorithm>
#include <fstream>

namespace cobble::test {

TestStore::TestStore() : options{.data = directory / "data", .cache_bytes = 8 * mebibyte} {
  environment.clock = clock;
  environment.background = false;
}

Result<void> TestStore::try_open() {
  close();
  COBBLE_ASSIGN(backend_, LocalBackend::open(options, environment));
  return {};
}

void TestStore::settle() const {
  for (int steps = 0; backend_->maintain(); ++steps) {
    if (steps > 1000) {
      throw std::runtime_error("the background work never comes to rest");
    }
  }
}

std::uint64_t TestStore::metric(std::string_view name) const {
  for (const Metric& metric : database().status().value().metrics) {
    if (metric.name == name) {
      return metric.value;
    }
  }
  throw std::runtime_error("there is no metric " + std::string(name));
}

std::vector<Path> TestStore::paths_in(std::string_view folder) const {
  std::vector<Path> paths(std::filesystem::directory_iterator(options.data / folder), {});
  std::ranges::sort(paths);
  return paths;
}

Contents contents_of(const Table& table) {
  Contents contents;
  const auto scanned =
      table.scan([&](std::string_view key, std::string_view value) -> Result<void> {
        if (!contents.emplace(key, value).second) {
          return Error{ErrorCode::internal, "the scan gave a key twice"};
        }
        return {};
      });
  if (scanned || scanned.error().code != ErrorCode::table_not_found) {
    scanned.value();
  }
  return contents;
}

std::optional<std::string> get(const Table& table, std::string_view key) {
  const Values values = table.batch_get({key}).value();
  return std::optional<std::string>(values[0]);
}

void put_all(const Table& table, const Contents& contents) {
  std::vector<Record> records;
  for (const auto& [key, value] : contents) {
    records.push_back({key, value});
  }
  table.write(records).value();
}

Result<StagedImport> StagedImport::begin(const TestStore& store, UploadRequest request) {
  request.table = request.table.empty() ? "t" : request.table;
  request.default_type = ValueType::bytes;
  COBBLE_ASSIGN(UploadPlan plan, store.database().begin_upload(request));
  return StagedImport(store.backend(), std::move(plan));
}

Result<void> StagedImport::add(const Contents& contents) {
  Publisher publisher(backend_->parts().scratch, plan_, [this](const ScratchPath& file) {
    return backend_->stage_file(plan_.id, files_++, file.path());
  });
  RecordBlock block(plan_);
  for (const auto& [key, value] : contents) {
    COBBLE_TRY(block.add(key, value));
  }
  COBBLE_TRY(publisher.append(block));
  return publisher.finish();
}

Result<CommitReceipt> StagedImport::commit() { return backend_->commit_upload(plan_.id, files_); }

Result<CommitReceipt> import_all(const TestStore& store, const Contents& contents,
                                 UploadRequest request) {
  COBBLE_ASSIGN(StagedImport import, StagedImport::begin(store, std::move(request)));
  COBBLE_TRY(import.add(contents));
  return import.commit();
}

void flip_byte(const Path& file, std::size_t offset) {
  std::fstream stream(file, std::ios::binary | std::ios::in | std::ios::out);
  stream.exceptions(std::ios::failbit | std::ios::badbit);
  stream.seekg(static_cast<std::streamoff>(offset));
  const auto flipped = static_cast<char>(~stream.get());
  stream.seekp(static_cast<std::streamoff>(offset));
  stream.put(flipped).flush();
}

}  // namespace cobble::test
