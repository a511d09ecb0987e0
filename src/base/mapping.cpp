#include "base/mapping.hpp"

#include <cobble/limits.hpp>

#include "base/errors.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <memory>

namespace cobble {

Result<Mapping> Mapping::create(std::size_t bytes) {
  constexpr std::size_t huge_page_bytes = 2 * mebibyte;
  std::size_t room = std::max(bytes, bytes + huge_page_bytes);
  void* start = ::mmap(nullptr, room, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) {
    return system_error(errno, fmt::format("cannot reserve {} bytes of memory", bytes));
  }
  const std::span<char> whole(static_cast<char*>(start), room);
  ::madvise(start, room, MADV_HUGEPAGE);
  // Were the host to fork, a direct read could land in the child's copy of a page.
  ::madvise(start, room, MADV_DONTFORK);
  std::align(huge_page_bytes, bytes, start, room);  // Older kernels do not.
  return Mapping(whole, {static_cast<char*>(start), bytes});
}

Mapping::~Mapping() {
  if (!whole_.empty()) {
    ::munmap(whole_.data(), whole_.size());
  }
}

}  // namespace cobble
