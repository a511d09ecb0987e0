#include "cli/filter.hpp"

#include <cobble/limits.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <memory>
#include <system_error>

namespace cobble::cli {
namespace {

constexpr std::size_t max_output_bytes = max_write_bytes;

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

Error cannot_run(int cause) {
  return {ErrorCode::io, "cannot run the command: " + std::generic_category().message(cause)};
}

Result<pid_t> spawn(std::string command, int input, int output) {
  posix_spawn_file_actions_t actions{};
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  // It would inherit the signals that this process blocks or ignores.
  posix_spawnattr_t attributes{};
  sigset_t signals{};
  ::posix_spawnattr_init(&attributes);
  ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  ::sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);

  std::array<std::string, 4> words{"nice", "-n19", "/bin/sh", "-c"};
  const std::array<char*, 6> arguments{words[0].data(), words[1].data(), words[2].data(),
                                       words[3].data(), command.data(),  nullptr};
  pid_t child = 0;
  const int error =
      ::posix_spawnp(&child, "nice", &actions, &attributes, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  ::posix_spawnattr_destroy(&attributes);
  return error == 0 ? Result(child) : cannot_run(error);
}

}  // namespace

Result<std::string> run_filter(const std::string& command, std::string_view input,
                               const std::stop_token& stop) {
  // The input is a file in memory, so that nothing has to feed it while the output is read.
  const File source(::fdopen(::memfd_create("input", MFD_CLOEXEC), "w+"), std::fclose);
  std::array<int, 2> ends{};
  if (!source || std::fwrite(input.data(), 1, input.size(), source.get()) != input.size() ||
      std::fseek(source.get(), 0, SEEK_SET) != 0 || ::pipe2(ends.data(), O_CLOEXEC) != 0) {
    return cannot_run(errno);
  }
  File reading(::fdopen(ends[0], "r"), std::fclose);
  const Result<pid_t> child = spawn(command, ::fileno(source.get()), ends[1]);
  ::close(ends[1]);
  COBBLE_TRY(child);

  const std::stop_callback stopping(stop, [&] { ::kill(-*child, SIGTERM); });
  std::string output;
  std::array<char, 64 * kibibyte> piece{};
  for (std::size_t size = 0;
       output.size() <= max_output_bytes &&
       (size = std::fread(piece.data(), 1, piece.size(), reading.get())) > 0;) {
    output.append(piece.data(), size);
  }
  reading.reset();
  int status = 0;
  ::waitpid(*child, &status, 0);
  if (output.size() > max_output_bytes) {
    return Error{ErrorCode::too_large,
                 fmt::format("the command wrote more than {} MiB for one batch; lower --batch",
                             max_output_bytes / mebibyte)};
  }
  if (status != 0) {
    return Error{ErrorCode::io,
                 fmt::format("the command {} {}; the same backfill resumes at its batch",
                             WIFEXITED(status) ? "exited with status" : "was ended by signal",
                             WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status))};
  }
  return output;
}

}  // namespace cobble::cli
