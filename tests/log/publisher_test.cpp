#include "log/publisher.hpp"

#include "batch/batch_file.hpp"
#include "support/test_store.hpp"

namespace cobble::test {
namespace {

using Lines = std::vector<std::pair<std::string, std::string>>;

/// Publishes one record a block, and replays the files.
Result<Contents> publish(const Lines& lines, PublisherOptions options,
                         std::size_t* file_count = nullptr) {
  const TemporaryDirectory directory;
  const UploadPlan plan{.options = {.partitions = 3}, .layouts = {3}};
  Contents contents;
  const auto replay = [&](const ScratchPath& path) -> Result<void> {
    const BatchFile file = BatchFile::open(real_file_system(), path.path()).value();
    for (const DirectoryEntry& entry : file.entries()) {
      REQUIRE(partition_of(entry.key, 3) == file.summary().partition);
      contents[std::string(entry.key)] = file.read_stored(entry).value();
    }
    if (file_count != nullptr) {
      ++*file_count;
    }
    return file.verify();
  };
  Publisher publisher({real_file_system(), directory.path()}, plan, replay, std::move(options));
  RecordBlock block(plan);
  for (std::size_t line = 0; line < lines.size(); ++line) {
    COBBLE_TRY(block.add(lines[line].first, lines[line].second, {.line = line + 1}));
    COBBLE_TRY(publisher.append(block));
  }
  COBBLE_TRY(publisher.finish());
  return contents;
}

}  // namespace

TEST_CASE("a duplicate key is found, whether or not its records share a file") {
  PublisherOptions options{.on_duplicate = OnDuplicate::error};
  std::size_t least_files = 3;
  SECTION("one file a partition") {}
  SECTION("files cut by size") {
    options.file_bytes = 2000;
    least_files = 9;
  }
  SECTION("files cut by memory") {
    options.directory_bytes = 80'000;
    least_files = 9;
  }
  Lines lines;
  for (int key = 0; key < 600; ++key) {
    lines.emplace_back(std::string(300, 'k') + std::to_string(key), "value " + std::to_string(key));
  }
  Contents expected(lines.begin(), lines.end());

  lines.push_back(lines[4]);
  std::size_t files = 0;
  CHECK(publish(lines, options, &files).value() == expected);
  CHECK(files >= least_files);

  lines.back().second = expected[lines.back().first] = "another";
  const auto refused = publish(lines, options);
  check_error(refused, ErrorCode::duplicate_key, "line 601: key");
  check_error(refused, ErrorCode::duplicate_key, "from line 5;");

  options.on_duplicate = OnDuplicate::last;
  CHECK(publish(lines, options).value() == expected);
}

TEST_CASE("the caller may choose a record's partition") {
  RecordBlock block({.layouts = {16}});
  for (const auto key : {"a", "b", "c", "d"}) {
    block.add_to(3, key, "value").value();
  }
  CHECK(block.runs()[3].entries.size() == 4);
}

}  // namespace cobble::test
