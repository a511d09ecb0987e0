// Reading from a server, such as the one that scripts/run starts. COBBLE_TOKEN holds its token.
//
//   build/example-client http://127.0.0.1:7070 sample granite basalt
#include <cobble/cobble.hpp>

#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

namespace {

cobble::Result<void> print_values(const cobble::ClientOptions& options, const std::string& name,
                                  const std::vector<std::string>& keys) {
  COBBLE_ASSIGN(const auto client, cobble::Client::connect(options));
  COBBLE_ASSIGN(const auto table, client.table(name));
  COBBLE_ASSIGN(const auto values, table.batch_get(keys));
  for (std::size_t index = 0; index < keys.size(); ++index) {
    std::cout << keys[index] << ": " << values[index].value_or("missing") << '\n';
  }
  return {};
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) {
    std::cerr << "usage: example-client URL TABLE KEY...\n";
    return 2;
  }
  const char* token = std::getenv("COBBLE_TOKEN");
  const auto result = print_values({.url = argv[1], .token = token == nullptr ? "" : token},
                                   argv[2], {argv + 3, argv + argc});
  if (!result) {
    std::cerr << to_string(result.error().code) << ": " << result.error().message << '\n';
    return 1;
  }
}
