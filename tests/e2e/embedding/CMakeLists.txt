# Somebody else's project. It finds an installed Cobble, or fetches the one at REPOSITORY.
cmake_minimum_required(VERSION 4.4)
project(host LANGUAGES CXX)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(cobble GIT_REPOSITORY ${REPOSITORY} GIT_TAG main
    SOURCE_DIR ${CLONE} BINARY_DIR ${CLONE}/build)
  FetchContent_MakeAvailable(cobble)
  # Compiled from the clone's build/, with the test preset's flags, every object is in ccache already.
  set_property(TARGET cobble PROPERTY
    CXX_COMPILER_LAUNCHER env --chdir=${CLONE}/build ${CLONE}/scripts/ccache-launcher)
else()
  find_package(cobble REQUIRED)
endif()

# EXAMPLES is a copy of examples/.
file(GLOB examples ${EXAMPLES}/*.cpp)
foreach(source IN ITEMS host.cpp ${examples})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE cobble::cobble)
endforeach()
