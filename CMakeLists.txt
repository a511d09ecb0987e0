cmake_minimum_required(VERSION 4.4)
project(cobble VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "The hot store for AI search")

option(COBBLE_BUILD_SERVER "Build the cobble binary" ${PROJECT_IS_TOP_LEVEL})
option(COBBLE_BUILD_TESTS "Build the tests and examples" OFF)
option(COBBLE_BUILD_BENCH "Build cobble-bench" OFF)
option(COBBLE_JEMALLOC "Link the cobble binary with jemalloc; the library never is" ON)
option(COBBLE_WARNINGS_AS_ERRORS "Fail the build on a warning" OFF)
# Larger groups shorten a full build, and smaller ones the rebuild after an edit.
set(COBBLE_UNITY_GROUP_BYTES 40000 CACHE STRING
  "Bytes of source in a unity group; 0 compiles each source alone, with no precompiled header")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

include(GNUInstallDirs)
include(cmake/toolchain.cmake)
include(cmake/targets.cmake)
include(cmake/unity.cmake)
include(third_party/libraries.cmake)
include(third_party/headers.cmake)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
add_library(cobble STATIC ${library_sources})
add_library(cobble::cobble ALIAS cobble)
cobble_configure(cobble)
set_target_properties(cobble PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(cobble PRIVATE -fno-semantic-interposition
  # Fusing a multiplication and an addition would make scores depend on the processor.
  -ffp-contract=off)
target_include_directories(cobble
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE src)
target_link_libraries(cobble PRIVATE cobble::libraries)
target_compile_definitions(cobble PRIVATE COBBLE_RELEASE="${PROJECT_VERSION}")
# xxHash does not compile at -Og, and every read waits for it in a debug build too.
cobble_compile_separately(src/base/hash.cpp src/base/xxh3_avx2.cpp OPTIONS -O2)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  cobble_compile_separately(src/base/xxh3_avx2.cpp OPTIONS -mavx2)
  cobble_compile_separately(src/types/pages/kernels_avx2.cpp OPTIONS -mavx2 -mf16c)
  cobble_compile_separately(src/types/pages/kernels_avx512.cpp OPTIONS -mavx512bw -mavx512vnni)
endif()
# It includes fmt in another mode than the precompiled header does.
cobble_compile_separately(src/base/fmt_library.cpp)
cobble_enable_unity_build(cobble)

include(cmake/install.cmake)

if(COBBLE_BUILD_SERVER)
  add_subdirectory(server)
  if(PROJECT_IS_TOP_LEVEL)
    include(packaging/package.cmake)
  endif()
endif()
if(COBBLE_BUILD_BENCH)
  add_subdirectory(bench)
endif()
if(COBBLE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
