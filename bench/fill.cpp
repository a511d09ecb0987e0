#include "fill.hpp"

#include "connection.hpp"
#include "failure.hpp"
#include "host.hpp"

namespace cobble::bench {

void write_dataset(const Dataset& dataset, const std::string& path) {
  const Descriptor file = Descriptor::create(path);
  dataset.write_json_lines([&](std::string_view lines) { file.write(lines); });
  file.sync();
}

void fill_table(const Table& table, const Dataset& dataset, const std::string& directory) {
  const Scratch scratch(directory);
  const std::string source = scratch / "records.jsonl";
  write_dataset(dataset, source);
  table.import({.sources = {source}, .type = ValueType::json}).value();
}

void check_table(const Table& table, const Dataset& dataset) {
  if (table.info().value().keys != dataset.records()) {
    throw Failure("the table does not have every record");
  }
  for (std::uint64_t draw = 0; draw < 100; ++draw) {
    const Key key(below(dataset.records(), scramble(draw)));
    dataset.check(key, table.batch_get({key.text()}).value()[0], Check::every_byte);
  }
}

void fill_redis(const Endpoint& endpoint, const Dataset& dataset, unsigned share, unsigned shares) {
  const std::uint64_t end = dataset.records() * (share + 1) / shares;
  const std::uint64_t records_a_command = mebibyte / dataset.value_bytes().most + 1;
  Connection connection(endpoint);
  for (std::uint64_t record = dataset.records() * share / shares; record < end;) {
    std::vector<std::string> words{"MSET"};
    for (; words.size() <= 2 * records_a_command && record < end; ++record) {
      const Key key(record);
      words.emplace_back(key.text());
      words.push_back(dataset.value(key));
    }
    connection.call(words);
  }
}

}  // namespace cobble::bench
