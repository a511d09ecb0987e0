# The library's tests. Those in e2e/ drive the real binary, and pytest runs them.
find_package(Catch2 REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
set(fuzz_sources fuzz/targets.cpp ${PROJECT_SOURCE_DIR}/server/redis/command_parser.cpp)
set(test_includes . ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/server)
add_executable(cobble-tests ${test_sources} ${fuzz_sources})
cobble_configure(cobble-tests)
target_include_directories(cobble-tests PRIVATE ${test_includes})
target_compile_definitions(cobble-tests PRIVATE CATCH_CONFIG_FAST_COMPILE)
cobble_enable_unity_build(cobble-tests <support/test.hpp>)
# Optimising the tests would cost more time than it saves.
target_compile_options(cobble-tests PRIVATE -O0)
target_link_libraries(cobble-tests PRIVATE cobble::cobble Catch2::Catch2WithMain)

# One for each file, so that they can run side by side. Fixtures are found from the working directory.
list(FILTER test_sources INCLUDE REGEX _test.cpp$)
foreach(source IN LISTS test_sources)
  cmake_path(GET source STEM name)
  add_test(NAME ${name} COMMAND cobble-tests --filenames-as-tags "[#${name}]"
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "No tests ran")
endforeach()

# Only the preset `fuzz` can link it.
add_executable(cobble-fuzzer EXCLUDE_FROM_ALL fuzz/fuzzer.cpp ${fuzz_sources})
cobble_configure(cobble-fuzzer)
target_include_directories(cobble-fuzzer PRIVATE ${test_includes})
target_link_libraries(cobble-fuzzer PRIVATE cobble::cobble -fsanitize=fuzzer)
