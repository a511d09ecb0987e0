#include "objects/folder.hpp"

#include "support/faulty_disk.hpp"
#include "support/test.hpp"

#include <map>

namespace cobble::test {
namespace {

using Sizes = std::map<std::string, std::uint64_t>;

Sizes listed(Folder& folder, std::string_view below) {
  Sizes sizes;
  folder
      .list(below,
            [&](std::string_view name, std::uint64_t size) -> Result<void> {
              sizes.emplace(name, size);
              return {};
            })
      .value();
  return sizes;
}

TEST_CASE("a directory keeps copies under their names") {
  const TemporaryDirectory root;
  const auto folder = open_folder((root / "new/").native(), real_file_system()).value();
  CHECK(folder->location() == std::filesystem::canonical(root.path()) / "new");
  CHECK(listed(*folder, "").empty());

  const std::string large = random_bytes(600'000, 1);
  write_file(root / "original", large);
  folder->put_file("a/large", root / "original").value();
  folder->put_string("empty", "").value();
  write_file(root / "original", "changed");
  CHECK((folder->read_string("a/large", large.size()).value() == large));
  check_error(folder->read_string("a/large", large.size() - 1), ErrorCode::too_large);
  CHECK(listed(*folder, "") == Sizes{{"a/large", large.size()}, {"empty", 0}});
  CHECK(listed(*folder, "a/") == Sizes{{"a/large", large.size()}});

  folder->remove("a/large").value();
  folder->remove("a/large").value();
  check_error(folder->size_of("a/large"), ErrorCode::not_found);
  for (const char* const name : {"", ".", "../original", "a/../../original", "a/"}) {
    check_error(folder->open(name), ErrorCode::invalid_argument);
  }
  check_error(folder->open((root / "original").native()), ErrorCode::invalid_argument);
}

TEST_CASE("after a power cut a put is whole, and absent only if it had not succeeded") {
  bool succeeded = false;
  for (std::size_t cut = 0; !succeeded; ++cut) {
    for (const std::uint64_t seed : {0, 1, 2}) {
      CAPTURE(cut, seed);
      const TemporaryDirectory root;
      write_file(root / "folder/name", "old");
      FaultyDisk disk(root / "attic");
      disk.lose_power_at = cut;
      const auto folder = open_folder((root / "folder").native(), disk).value();
      succeeded = folder->put_string("name", "newer").ok();
      disk.drop_unsynced(seed);
      const std::string found = read_file(root / "folder/name");
      CHECK((found == "newer" || (found == "old" && !succeeded)));
    }
  }
}

}  // namespace
}  // namespace cobble::test
