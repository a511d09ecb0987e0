#include "batch/batch_file.hpp"

#include "batch/batch_writer.hpp"
#include "batch/checked_copy.hpp"
#include "batch/codec.hpp"
#include "support/test_store.hpp"

namespace cobble::test {
namespace {

using Records = std::map<std::string, std::optional<std::string>>;

/// What tests/fixtures/format-1.batch holds.
Records sample_records() {
  return {{"compressed", std::string(5000, 'z')},
          {"deleted", std::nullopt},
          {"empty", ""},
          {"large", random_bytes(1500, 1)},
          {"small", "value"},
          {std::string("\xff\0binary", 8), "key"}};
}

ScratchPath write_batch(const TemporaryDirectory& directory, const Records& records) {
  BatchWriter writer({real_file_system(), directory.path()}, 2, 5);
  std::string scratch;
  for (const auto& [key, value] : records) {
    RecordRun run;
    const std::string plain = value.value_or("");
    const EncodedValue encoded = encode_value(plain, Compression::zstd, scratch);
    run.add(key, value ? std::optional(encoded.description) : std::nullopt, encoded.stored);
    writer.append(run).value();
  }
  writer.sort().value();
  return writer.finish().value();
}

Result<Records> read_batch(const Path& path) {
  COBBLE_ASSIGN(const BatchFile file, BatchFile::open(real_file_system(), path));
  Records records;
  for (const DirectoryEntry& entry : file.entries()) {
    auto& value = records[std::string(entry.key)];
    if (entry.value) {
      COBBLE_ASSIGN(const std::string stored, file.read_stored(entry));
      COBBLE_TRY(decode_value(*entry.value, stored, value.emplace(entry.value->plain_size, '\0')));
    }
  }
  return records;
}

Result<void> verify_batch(const Path& path) {
  COBBLE_ASSIGN(const BatchFile file, BatchFile::open(real_file_system(), path));
  return file.verify();
}

}  // namespace

TEST_CASE("a batch file gives back its puts and deletes") {
  const TemporaryDirectory directory;
  Records records = sample_records();
  records["spans two pieces of a verify"] = random_bytes(3 * mebibyte, 2);
  const ScratchPath path = write_batch(directory, records);
  CHECK(read_batch(path.path()).value() == records);
  CHECK(outcome(verify_batch(path.path())) == "ok");

  const BatchFile file = BatchFile::open(real_file_system(), path.path()).value();
  CHECK(file.summary().partition == 2);
  CHECK(file.summary().deletes == 1);
  for (const DirectoryEntry& entry : file.entries()) {
    CAPTURE(entry.key);
    std::string encoded;
    encode_entry(encoded, entry);
    CHECK(entry.file_bytes() == encoded.size() + (entry.value ? entry.value->stored_size : 0));
    if (entry.value) {
      CHECK((entry.value->codec == Codec::zstd) == (entry.key == "compressed"));
      CHECK((entry.value->is_small() || entry.value->offset % value_alignment == 0));
    }
  }
}

TEST_CASE("a file of format version 1 stays readable") {
  CHECK(read_batch("fixtures/format-1.batch").value() == sample_records());
  CHECK(outcome(verify_batch("fixtures/format-1.batch")) == "ok");
}

TEST_CASE("any flipped byte or cut is noticed, and never gives a wrong record") {
  const TemporaryDirectory directory;
  const std::string whole = read_file(write_batch(directory, sample_records()).path());
  const Path path = directory / "damaged";
  write_file(path, whole);
  for (std::size_t offset = 0; offset < whole.size(); ++offset) {
    CAPTURE(offset);
    flip_byte(path, offset);
    check_error(verify_batch(path), ErrorCode::corrupt, "damaged");
    const auto records = read_batch(path);
    REQUIRE((!records || *records == sample_records()));
    flip_byte(path, offset);
  }
  for (std::size_t size = whole.size(); size-- > 0;) {
    CAPTURE(size);
    std::filesystem::resize_file(path, size);
    check_error(read_batch(path), ErrorCode::corrupt);
  }
}

TEST_CASE("a later format version is refused by number") {
  std::string header = "COBBLEBF";
  put_fixed(header, batch_format_version + 1);
  put_fixed(header, checksum(header));
  check_error(check_header(header), ErrorCode::unsupported_format, "version 2");
}

TEST_CASE("a copy is accepted only whole, in whatever pieces it arrives") {
  const TemporaryDirectory directory;
  const auto copy = [&](std::string_view bytes, std::size_t piece) {
    CheckedCopy receiver({real_file_system(), directory.path()});
    for (std::size_t at = 0; at < bytes.size(); at += piece) {
      receiver.append(bytes.substr(at, piece)).value();
    }
    return receiver.finish();
  };
  std::string whole = read_file("fixtures/format-1.batch");
  for (const std::size_t piece : {1, 7, 8, 9, 1000}) {
    CHECK(read_file(copy(whole, piece).value().path()) == whole);
    check_error(copy(whole.substr(0, whole.size() - 1), piece), ErrorCode::corrupt);
  }
  check_error(copy("", 1), ErrorCode::corrupt);
  whole[300] ^= 1;
  check_error(copy(whole, 64), ErrorCode::corrupt);
  CHECK(std::filesystem::is_empty(directory.path()));
}

}  // namespace cobble::test
