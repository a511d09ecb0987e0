// The machine: its cores, its files, its loopback network, and the signals that end a run.
#pragma once

#include <sched.h>

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cobble::bench {

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  /// An empty file, open for writing.
  static Descriptor create(const std::string& path);

  [[nodiscard]] int number() const { return number_; }
  void write(std::string_view bytes) const;
  void sync() const;

 private:
  int number_;
};

void sync_file_system(const std::string& directory);

/// Empty if it cannot be read.
std::string read_file(const std::string& path);
/// What follows `label` in `text`, up to the end of its line. Empty if there is no such label.
std::string text_after(std::string_view text, std::string_view label);

/// A new directory, removed with all that it holds.
class Scratch {
 public:
  explicit Scratch(const std::string& parent);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }

 private:
  std::string path_;
};

using Cores = std::vector<int>;

Cores allowed_cores();

/// Confines the calling thread for a while, and for good the threads and processes that it starts.
class Pin {
 public:
  explicit Pin(const Cores& cores);
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;
  ~Pin();

 private:
  cpu_set_t before_{};
};

/// Calls `work(index)` on `count` threads, waits for all, and passes on a failure of any.
void run_threads(unsigned count, const std::function<void(unsigned)>& work);

/// Moves this process, which must have one thread, and its children into a network of their own
/// whose loopback is not paced, as BBR would. Where that is not allowed or not `wanted`, they
/// share the host's. Returns a description of the outcome.
std::string enter_private_network(bool wanted);

/// Makes glibc's heap use huge pages, as Cobble's cache does. Without them a direct read is
/// scattered over many pages, which can cost RocksDB and fio most of their speed.
inline constexpr const char* huge_heap_variable =
    "GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864";

/// glibc reads that variable only at the start, so this starts the program again if need be.
void ensure_huge_heap(char** arguments);

std::string describe_machine();

/// After this, SIGINT, SIGTERM and SIGHUP make `throw_if_interrupted` throw, so that a run that is
/// cut short still removes its gigabytes.
void catch_interrupts();
void throw_if_interrupted();

}  // namespace cobble::bench
