#include "cli/progress_bar.hpp"

#include "cli/console.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace cobble::cli {
namespace {

constexpr std::string_view erase_to_end = "\x1b[K";

bool on_terminal() {
  const char* const terminal = std::getenv("TERM");
  return ::isatty(STDERR_FILENO) == 1 &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::size_t terminal_columns() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string render(const ImportProgress& progress, double seconds) {
  const auto read = static_cast<double>(progress.bytes_read);
  std::string figures = fmt::format("{}  {}  {}/s", describe_count(progress.records, "record"),
                                    describe_bytes(progress.bytes_read),
                                    describe_bytes(static_cast<std::uint64_t>(read / seconds)));
  if (progress.bytes_total.value_or(0) == 0 || progress.bytes_read == 0) {
    return figures;
  }
  constexpr std::size_t width = 20;
  const double done = std::min(1.0, read / static_cast<double>(*progress.bytes_total));
  const auto left = static_cast<std::uint64_t>(seconds * (1 - done) / done);
  return fmt::format("[{:{}}] {:3}%  {}  {}",
                     std::string(static_cast<std::size_t>(done * width), '='), width,
                     static_cast<int>(done * 100), figures,
                     done < 1 ? fmt::format("{}:{:02} left", left / 60, left % 60) : "finishing");
}

}  // namespace

ProgressBar::ProgressBar() : visible_(on_terminal()) {}

ProgressBar::~ProgressBar() {
  if (drawn_ != Clock::time_point()) {
    show(fmt::format("\r{}", erase_to_end));
  }
}

void ProgressBar::update(const ImportProgress& progress) {
  const Clock::time_point now = Clock::now();
  const bool complete = progress.bytes_read == progress.bytes_total;
  if (!visible_ || (now - drawn_ < std::chrono::milliseconds(100) && !complete)) {
    return;
  }
  drawn_ = now;
  const double seconds = std::max(std::chrono::duration<double>(now - started_).count(), 1e-3);
  // A line that wrapped could not be drawn over.
  show(fmt::format("\r{:.{}}{}", render(progress, seconds), terminal_columns() - 1, erase_to_end));
}

}  // namespace cobble::cli
