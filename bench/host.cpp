#include "host.hpp"

#include "failure.hpp"

#include <fcntl.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <thread>

namespace cobble::bench {
namespace {

std::atomic<bool> interrupted = false;

void write_setting(const char* path, const std::string& value) { std::ofstream(path) << value; }

bool unshare_network() {
  if (unshare(CLONE_NEWNET) == 0) {
    return true;
  }
  const std::string user = std::to_string(getuid());
  const std::string group = std::to_string(getgid());
  if (unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) {
    return false;
  }
  write_setting("/proc/self/setgroups", "deny");
  write_setting("/proc/self/uid_map", user + " " + user + " 1");
  write_setting("/proc/self/gid_map", group + " " + group + " 1");
  return true;
}

void raise_loopback() {
  const Descriptor control(must(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket"));
  ifreq request{};
  std::string_view("lo").copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_flags = IFF_UP;
  must(ioctl(control.number(), SIOCSIFFLAGS, &request),
       "cannot raise a private loopback (--host-network does without)");
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) {
    close(number_);
  }
}

Descriptor Descriptor::create(const std::string& path) {
  constexpr int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC;
  return Descriptor(must(open(path.c_str(), flags, 0600), path.c_str()));
}

void Descriptor::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    throw_if_interrupted();
    bytes.remove_prefix(must(::write(number_, bytes.data(), bytes.size()), "cannot write"));
  }
}

void Descriptor::sync() const { must(fsync(number_), "cannot sync"); }

void sync_file_system(const std::string& directory) {
  const Descriptor opened(must(open(directory.c_str(), O_RDONLY | O_CLOEXEC), "open a directory"));
  must(syncfs(opened.number()), "sync a file system");
}

std::string read_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::string text_after(std::string_view text, std::string_view label) {
  const std::size_t found = text.find(label);
  if (found == std::string_view::npos) {
    return {};
  }
  text.remove_prefix(found + label.size());
  return std::string(text.substr(0, text.find_first_of("\r\n")));
}

Scratch::Scratch(const std::string& parent)
    : path_(std::filesystem::absolute(parent) / "cobble-bench-XXXXXX") {
  must(mkdtemp(path_.data()) == nullptr ? -1 : 0, ("cannot make a directory in " + parent).c_str());
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Cores allowed_cores() {
  cpu_set_t set{};
  must(sched_getaffinity(0, sizeof set, &set), "sched_getaffinity");
  Cores cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &set) != 0) {
      cores.push_back(core);
    }
  }
  return cores;
}

Pin::Pin(const Cores& cores) {
  must(sched_getaffinity(0, sizeof before_, &before_), "sched_getaffinity");
  cpu_set_t set{};
  for (const int core : cores) {
    CPU_SET(core, &set);
  }
  must(sched_setaffinity(0, sizeof set, &set), "sched_setaffinity");
}

Pin::~Pin() { sched_setaffinity(0, sizeof before_, &before_); }

void run_threads(unsigned count, const std::function<void(unsigned)>& work) {
  std::vector<std::exception_ptr> failures(count);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (unsigned index = 0; index < count; ++index) {
    threads.emplace_back([&, index] {
      try {
        work(index);
      } catch (...) {
        failures[index] = std::current_exception();
      }
    });
  }
  threads.clear();
  for (const std::exception_ptr& failure : failures) {
    if (failure) {
      std::rethrow_exception(failure);
    }
  }
}

std::string enter_private_network(bool wanted) {
  constexpr const char* setting = "/proc/sys/net/ipv4/tcp_congestion_control";
  const bool isolated = wanted && unshare_network();
  if (isolated) {
    raise_loopback();
    // Every kernel allows Reno in a namespace. It does not pace, and loopback loses nothing.
    write_setting(setting, "reno");
  }
  return std::string(isolated ? "a private" : "the host's") + " loopback, congestion control " +
         text_after(read_file(setting), "");
}

void ensure_huge_heap(char** arguments) {
  const std::string variable = huge_heap_variable;
  const std::string name = variable.substr(0, variable.find('='));
  if (std::getenv(name.c_str()) == nullptr) {
    must(setenv(name.c_str(), variable.c_str() + name.size() + 1, 1), "setenv");
    must(execv(std::filesystem::read_symlink("/proc/self/exe").c_str(), arguments), "execv");
  }
}

std::string describe_machine() {
  utsname system{};
  must(uname(&system), "uname");
  const std::string model = text_after(read_file("/proc/cpuinfo"), "model name\t: ");
  return std::to_string(allowed_cores().size()) + " cores of " +
         (model.empty() ? system.machine : model) + ", Linux " + system.release;
}

void catch_interrupts() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    std::signal(number, [](int) { interrupted = true; });
  }
  std::signal(SIGPIPE, SIG_IGN);
}

void throw_if_interrupted() {
  if (interrupted.load(std::memory_order_relaxed)) {
    throw Failure("interrupted");
  }
}

}  // namespace cobble::bench
