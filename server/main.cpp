// The cobble binary.
#include "cli/console.hpp"
#include "cli/parse.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <exception>
#include <filesystem>
#include <string>
#include <vector>

// jemalloc's settings: freed memory goes back to the system soon, even from a thread that is idle.
// Blocks of 8 MiB or more would go back at once, and the next large reply would fault them in
// again.
extern "C" const char* const malloc_conf =
    "background_thread:true,dirty_decay_ms:2000,oversize_threshold:0";

namespace {

using namespace cobble;

enum ExitCode : std::uint8_t { done = 0, failed = 1, wrong_usage = 2 };

void prepare_process() {
  // A closed standard stream would hand its number to a file of the store. Its stand-in is open
  // the wrong way round, so that using it still fails.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) {
      ::open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    }
  }
  // A write that fails is reported, and the store is closed in order.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  if (rlimit descriptors{}; ::getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
    descriptors.rlim_cur = descriptors.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &descriptors);
  }
}

ExitCode report(const Error& error, ExitCode code) {
  if (!error.message.empty()) {
    cli::say("cobble: " + error.message);
  }
  return code;
}

ExitCode run(std::vector<std::string> arguments) {
  const auto invocation = cli::parse_command_line(std::move(arguments));
  if (!invocation) {
    return report(invocation.error(), wrong_usage);
  }
  const Result<void> outcome = (*invocation)();
  return outcome ? done : report(outcome.error(), failed);
}

}  // namespace

int main(int count, char** words) {
  prepare_process();
  try {
    std::vector<std::string> arguments(words + std::min(count, 1), words + count);
    const bool asks_version = arguments.size() == 1 && arguments.front() == "--version";
    if (count > 0 && std::filesystem::path(words[0]).filename() == "cobble-server" &&
        !asks_version) {
      arguments.insert(arguments.begin(), "serve");
    }
    return run(std::move(arguments));
  } catch (const std::exception& exception) {
    return report({.code = ErrorCode::internal, .message = exception.what()}, failed);
  }
}
