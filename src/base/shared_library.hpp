// A library that cannot be linked statically, opened on first use, so that a program which never
// needs it runs without it.
#pragma once

#include <cobble/result.hpp>

#include <initializer_list>

namespace cobble {

/// The library stays loaded until the process ends.
class SharedLibrary {
 public:
  /// Opens the first of `names` that the system has.
  static Result<SharedLibrary> open(std::initializer_list<const char*> names);

  template <typename Function>
  Result<void> find(const char* name, Function*& function) const {
    COBBLE_ASSIGN(void* const address, address_of(name));
    function = reinterpret_cast<Function*>(address);
    return {};
  }

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}
  Result<void*> address_of(const char* name) const;

  void* handle_;
};

}  // namespace cobble
