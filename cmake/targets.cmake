# Settings for Cobble's own targets, which must not reach a program that embeds it.

function(cobble_configure target)
  target_compile_features(${target} PUBLIC cxx_std_23)
  # A host's CMAKE_UNITY_BUILD would merge directories, whose private names collide.
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF UNITY_BUILD OFF)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wnon-virtual-dtor
    # COBBLE_TRY and COBBLE_ASSIGN use __COUNTER__.
    $<$<CXX_COMPILER_ID:Clang>:-Wno-c2y-extensions>
    $<$<BOOL:${COBBLE_WARNINGS_AS_ERRORS}>:-Werror>)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:cobble_headers>)
endfunction()
