// A store inside your own process: import a file, write a record, and read a batch.
//
//   build/example-embedded /tmp/stones examples/sample.jsonl
#include <cobble/cobble.hpp>

#include <iostream>
#include <string_view>
#include <vector>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: example-embedded DATA_DIRECTORY JSON_LINES_FILE\n";
    return 2;
  }
  // `value()` throws a Result's error. client.cpp shows how to do without exceptions.
  try {
    const auto store = cobble::Store::open({.data = argv[1]}).value();
    const auto table = store.table("sample").value();

    const auto report = table.import({.sources = {argv[2]}}).value();
    std::cout << "imported " << report.records << " records\n";
    table.put("marble", R"({"title":"Marble","kind":"metamorphic"})").value();

    const std::vector<std::string_view> keys{"flint", "marble", "cheese"};
    const auto values = table.batch_get(keys).value();  // Owns the bytes that its views point to.
    for (std::size_t index = 0; index < keys.size(); ++index) {
      std::cout << keys[index] << ": " << values[index].value_or("missing") << '\n';
    }
  } catch (const cobble::Exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
