#include "process.hpp"

#include "failure.hpp"

#include <cobble/limits.hpp>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <sstream>
#include <thread>

namespace cobble::bench {
namespace {

constexpr std::chrono::milliseconds poll_interval(5);

/// 0 where the kernel does not tell.
std::uint64_t process_figure(pid_t process, const char* file, std::string_view label) {
  const std::string text = read_file("/proc/" + std::to_string(process) + "/" + file);
  return std::strtoull(text_after(text, label).c_str(), nullptr, 10);
}

std::vector<char*> child_environment() {
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    if (!text.starts_with("COBBLE_") && text != huge_heap_variable) {
      variables.push_back(*variable);
    }
  }
  variables.push_back(nullptr);
  return variables;
}

}  // namespace

Usage usage_of(pid_t process) {
  clockid_t clock{};
  timespec used{};
  if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &used) != 0) {
    throw Failure("there is no process " + std::to_string(process));
  }
  return {.cpu_seconds = static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9,
          .disk_read_bytes = static_cast<double>(process_figure(process, "io", "read_bytes:"))};
}

bool is_installed(const std::string& program) {
  if (program.contains('/')) {
    return access(program.c_str(), X_OK) == 0;
  }
  const char* path = std::getenv("PATH");
  std::istringstream directories(path == nullptr ? "" : path);
  for (std::string directory; std::getline(directories, directory, ':');) {
    if (!program.empty() && is_installed(directory.append("/").append(program))) {
      return true;
    }
  }
  return false;
}

Process::Process(std::vector<std::string> command, std::string log) : log_(std::move(log)) {
  for (const std::string& word : command) {
    command_line_.append(word).append(1, ' ');
  }
  // A fork could set the death signal itself, but would write-protect the caches being measured.
  command.insert(command.begin(), {"setpriv", "--pdeathsig", "KILL", "--"});
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });

  const Descriptor output = Descriptor::create(log_);
  std::array<int, 2> ends{};
  must(pipe2(ends.data(), O_CLOEXEC), "pipe");
  const Descriptor child_input(ends[0]);
  input_ = Descriptor(ends[1]);

  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, child_input.number(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.number(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.number(), STDERR_FILENO);
  const int error = posix_spawnp(&id_, arguments.front(), &actions, nullptr, arguments.data(),
                                 child_environment().data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw std::system_error(error, std::generic_category(), "cannot run setpriv, of util-linux");
  }
}

Process::~Process() {
  if (!exit_status_) {
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }
}

void Process::write_input(std::string_view bytes) {
  try {
    input_.write(bytes);
  } catch (const std::system_error&) {
    fail("stopped reading");
  }
}

void Process::wait_until(const std::function<bool()>& ready) {
  const Clock::time_point start = Clock::now();
  while (!ready()) {
    if (!running() || seconds_since(start) > 60) {
      fail("did not become ready");
    }
    std::this_thread::sleep_for(poll_interval);
  }
}

std::string Process::finish() {
  input_ = Descriptor();
  while (running()) {
    peak_resident_bytes();
    std::this_thread::sleep_for(poll_interval);
  }
  if (exit_status_ != 0) {
    fail("failed");
  }
  return output();
}

// The figure that wait4 reports would include this process's own memory at the child's start.
std::uint64_t Process::peak_resident_bytes() {
  if (!exit_status_) {
    peak_resident_bytes_ =
        std::max(peak_resident_bytes_, process_figure(id_, "status", "VmHWM:") * kibibyte);
  }
  return peak_resident_bytes_;
}

bool Process::running() {
  throw_if_interrupted();
  if (int status = 0; !exit_status_ && must(waitpid(id_, &status, WNOHANG), "waitpid") == id_) {
    exit_status_ = status;
  }
  return !exit_status_;
}

void Process::fail(const std::string& what) const {
  throw Failure(command_line_ + what + ":\n" + output());
}

}  // namespace cobble::bench
