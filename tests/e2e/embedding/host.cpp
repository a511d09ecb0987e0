// Uses a store, in success and in failure, and says what that changed in the process.
#include <cobble/cobble.hpp>

#include <pthread.h>
#include <sys/resource.h>

#include <clocale>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>

namespace {

using State = std::map<std::string, std::string>;

State process_state() {
  State state;
  sigset_t blocked{};
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  for (int number = 1; number <= SIGSYS; ++number) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    state["handler of signal " + std::to_string(number)] =
        std::to_string(reinterpret_cast<std::uintptr_t>(action.sa_handler));
    state["mask of signal " + std::to_string(number)] =
        std::to_string(sigismember(&blocked, number));
  }
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  state["limit on open files"] = std::to_string(files.rlim_cur);
  state["working directory"] = std::filesystem::current_path();
  state["locale"] = std::setlocale(LC_ALL, nullptr);
  std::getline(std::ifstream("/proc/self/comm"), state["name"]);
  return state;
}

void report_changes(const State& before) {
  for (const auto& [name, value] : process_state()) {
    if (before.at(name) != value) {
      std::printf("changed: %s\n", name.c_str());
    }
  }
}

void expect(bool holds, const char* what) {
  if (!holds) {
    std::printf("expected %s\n", what);
  }
}

void use_store(const std::filesystem::path& directory, cobble::IoMode io, const State& before) {
  const cobble::StoreOptions options{.data = directory / "data", .io = io};
  const std::string source = directory / "records.jsonl";
  const std::string large = '"' + std::string(100'000, 'x') + '"';
  std::ofstream(source) << R"({"key":"large","value":)" << large << "}\n";

  const auto table = cobble::Store::open(options).value().table().value();
  table.import({.sources = {source}}).value();
  table.put("small", "1").value();
  const auto values = table.batch_get({"large", "small", "absent"}).value();
  expect(values[0] == large && values[1] == "1" && !values[2], "the values that were written");

  expect(!table.put("bad", "{").ok(), "bad JSON to be refused");
  expect(!table.import({.sources = {directory / "absent"}}).ok(), "a missing file to be refused");
  expect(!cobble::Store::open(options).ok(), "a second owner to be refused");
  report_changes(before);
}

}  // namespace

int main(int /*count*/, char** arguments) {
  const State before = process_state();
  use_store(arguments[1], cobble::IoMode::automatic, before);
  use_store(arguments[1], cobble::IoMode::pread, before);
  report_changes(before);
  std::puts("done");
}
