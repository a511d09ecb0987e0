// What only the library shows. The formats themselves are tested through the binary, in e2e/.
#include <cobble/store.hpp>

#include "formats/dynamodb_item.hpp"
#include "support/test.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

namespace cobble::test {
namespace {

constexpr std::uint64_t line_count = 4000;

/// Several chunks of lines, in which the key "last" comes again and again.
struct Import {
  Import() {
    std::string text;
    for (std::uint64_t line = 1; line <= line_count; ++line) {
      const std::string number = std::to_string(line);
      text.append(R"({"id":)").append(line % 100 == 0 ? R"("last")" : number);
      text.append(R"(,"n":)").append(number).append(1500, ' ').append("}\n");
    }
    write_file(directory / "lines", text);
    bytes = text.size();
  }

  TemporaryDirectory directory;
  Store store = Store::open({.data = directory / "data"}).value();
  Table table = store.table().value();
  ImportOptions options{.sources = {directory / "lines"},
                        .key = "id",
                        .value = "n",
                        .on_duplicate = OnDuplicate::last,
                        .threads = 4};
  std::uint64_t bytes = 0;
};

TEST_CASE_METHOD(Import, "an import keeps the order of its input and reports its progress") {
  std::vector<ImportProgress> seen;
  options.on_progress = [&](const ImportProgress& progress) { seen.push_back(progress); };
  const ImportReport report = table.import(options).value();

  CHECK(report.records == line_count);
  CHECK(report.bytes_read == bytes);
  const Values values = table.batch_get({"last", "7"}).value();
  CHECK(values[0] == "4000");
  CHECK(values[1] == "7");
  REQUIRE(seen.size() > 4);
  CHECK(std::ranges::is_sorted(seen, {}, &ImportProgress::bytes_read));
  CHECK(seen.back().records == line_count);
  CHECK(seen.back().bytes_total == bytes);
}

TEST_CASE_METHOD(Import, "a stop request abandons an import") {
  const std::uint64_t after = GENERATE(std::uint64_t{1}, line_count);
  const std::stop_source stop;
  options.stop = stop.get_token();
  options.on_progress = [&](const ImportProgress& progress) {
    if (progress.records >= after) {
      stop.request_stop();
    }
  };
  check_error(table.import(options), ErrorCode::cancelled);
  CHECK(store.tables().value().empty());
}

TEST_CASE_METHOD(Import, "what a progress callback throws fails the import") {
  options.on_progress = [](const ImportProgress&) { throw std::runtime_error("no terminal"); };
  check_error(table.import(options), ErrorCode::internal, "no terminal");
  CHECK(store.tables().value().empty());
}

TEST_CASE("numbers that DynamoDB holds equal have one spelling") {
  for (const auto& [number, canonical] : std::vector<std::pair<std::string, std::string>>{
           {"150", "150"},
           {"+0150.00", "150"},
           {"1.5E+2", "150"},
           {"15000e-2", "150"},
           {"-0.0e9", "0"},
           {"-.050", "-0.05"},
           {"12.", "12"},
           {"1234e-2", "12.34"},
           {"12345678901234567890123456789012345678", "12345678901234567890123456789012345678"},
           {"1e-130", "0." + std::string(129, '0') + "1"}}) {
    CHECK(canonical_number(number).value() == canonical);
  }
  for (const char* text :
       {"", ".", "-", "1e", "e1", "1.2.3", " 1", "0x1", "NaN", "1e99999999999"}) {
    check_error(canonical_number(text), ErrorCode::invalid_value, "not a number");
  }
  check_error(canonical_number("1e2000000000"), ErrorCode::invalid_value, "range");
}

}  // namespace
}  // namespace cobble::test
