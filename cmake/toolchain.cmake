# Stops with one message if the C++ toolchain is too old. It is installed too, because a program
# that links libcobble needs the same standard library.
include(CheckCXXSourceCompiles)

block()
  set(CMAKE_REQUIRED_QUIET ON)
  # Clang, which the fuzzers need, compiles against GCC's standard library.
  check_cxx_source_compiles([[
    #include <cstddef>
    #if _GLIBCXX_RELEASE < 16 || (defined(__clang__) && __clang_major__ < 22)
    #error
    #endif
    int main() {}]] COBBLE_TOOLCHAIN_IS_SUPPORTED)
  if(NOT COBBLE_TOOLCHAIN_IS_SUPPORTED)
    unset(COBBLE_TOOLCHAIN_IS_SUPPORTED CACHE)
    message(FATAL_ERROR "Cobble needs GCC 16 or later (or Clang 22 with GCC 16's libstdc++), but "
      "${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}. Put GCC "
      "16's c++ first on PATH or set CXX, delete ${CMAKE_BINARY_DIR}/CMakeCache.txt, and try again.")
  endif()
endblock()
