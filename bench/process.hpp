// Other programs: starting them, watching them, and what they consume.
#pragma once

#include "host.hpp"
#include "sample.hpp"

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace cobble::bench {

Usage usage_of(pid_t process);

/// Whether `program`, a path or a name on PATH, can be run.
bool is_installed(const std::string& program);

/// A child, which dies with this object or this process. It inherits the caller's `Pin`, but
/// neither the huge heap nor the `COBBLE_` variables, which could point it at somebody's real
/// store.
class Process {
 public:
  /// Both of its outputs go to the file `log`.
  Process(std::vector<std::string> command, std::string log);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t id() const { return id_; }
  [[nodiscard]] std::string output() const { return read_file(log_); }
  void write_input(std::string_view bytes);

  /// Fails, quoting the output, if it exits or a minute passes before `ready` holds.
  void wait_until(const std::function<bool()>& ready);
  /// Ends its input, waits for it to succeed, and returns its output.
  std::string finish();
  /// Once it has exited, as last seen.
  std::uint64_t peak_resident_bytes();

 private:
  bool running();
  [[noreturn]] void fail(const std::string& what) const;

  std::string command_line_;
  std::string log_;
  Descriptor input_;
  pid_t id_ = 0;
  std::optional<int> exit_status_;
  std::uint64_t peak_resident_bytes_ = 0;
};

}  // namespace cobble::bench
