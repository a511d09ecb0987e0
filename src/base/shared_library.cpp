#include "base/shared_library.hpp"

#include "base/errors.hpp"

#include <dlfcn.h>

namespace cobble {

Result<SharedLibrary> SharedLibrary::open(std::initializer_list<const char*> names) {
  std::string first_cause;
  for (const char* const name : names) {
    if (void* const handle = ::dlopen(name, RTLD_NOW | RTLD_LOCAL)) {
      return SharedLibrary(handle);
    }
    const char* const cause = ::dlerror();
    if (first_cause.empty()) {
      first_cause = cause != nullptr ? cause : name;
    }
  }
  return fail(ErrorCode::io, "cannot load a library: {}", first_cause);
}

Result<void*> SharedLibrary::address_of(const char* name) const {
  void* const address = ::dlsym(handle_, name);
  if (address == nullptr) {
    return fail(ErrorCode::io, "the installed library is too old: it lacks {}", name);
  }
  return address;
}

}  // namespace cobble
