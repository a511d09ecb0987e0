# Unity builds with a precompiled header, which parse and instantiate the standard library once for
# a group of sources instead of once for each.

# cobble_compile_separately(SOURCE... [OPTIONS OPTION...])
# Keeps sources that have flags of their own out of the unity groups and the precompiled header.
function(cobble_compile_separately)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" OPTIONS)
  set(sources ${arg_UNPARSED_ARGUMENTS})
  set_source_files_properties(${sources} PROPERTIES
    SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
  set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS ${arg_OPTIONS})
endfunction()

# cobble_add_unity_groups(TARGET NAME SOURCE...)
# Compiles the sources in groups of similar size, of about COBBLE_UNITY_GROUP_BYTES or less. Unlike
# those of CMake's UNITY_BUILD, a group's file holds no absolute path, even in a subproject, so
# ccache serves every clone from the same entries.
function(cobble_add_unity_groups target name)
  set(sizes "")
  set(total_bytes 1)
  foreach(source IN LISTS ARGN)
    file(SIZE ${source} bytes)
    list(APPEND sizes ${bytes})
    math(EXPR total_bytes "${total_bytes} + ${bytes}")
  endforeach()
  math(EXPR last_index "${total_bytes} / ${COBBLE_UNITY_GROUP_BYTES}")

  foreach(index RANGE ${last_index})
    set(includes_${index} "")
  endforeach()
  set(offset 0)
  foreach(source bytes IN ZIP_LISTS ARGN sizes)
    math(EXPR index "(${offset} + ${bytes} / 2) * (${last_index} + 1) / ${total_bytes}")
    math(EXPR offset "${offset} + ${bytes}")
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(APPEND includes_${index} "#include \"${source}\"\n")
  endforeach()

  foreach(index RANGE ${last_index})
    if(includes_${index})
      set(group ${CMAKE_CURRENT_BINARY_DIR}/unity/${name}_${index}.cpp)
      file(CONFIGURE OUTPUT ${group} CONTENT "${includes_${index}}" @ONLY)
      target_sources(${target} PRIVATE ${group})
    endif()
  endforeach()
endfunction()

# cobble_enable_unity_build(TARGET [HEADER...])
# Precompiles cmake/precompiled.hpp and the given headers, and groups the target's sources by
# directory. A name in an anonymous namespace must therefore be unique within its directory.
function(cobble_enable_unity_build target)
  if(NOT COBBLE_UNITY_GROUP_BYTES)
    return()
  endif()
  # First, so that a host's include directories cannot supply a source of the same name.
  target_include_directories(${target} BEFORE PRIVATE ${PROJECT_SOURCE_DIR})
  target_precompile_headers(${target} PRIVATE <cmake/precompiled.hpp> ${ARGN})
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    target_compile_options(${target} PRIVATE
      # GCC takes the included sources for headers, where fields of such types would break the ODR.
      -Wno-subobject-linkage
      # In KiB. Not collecting garbage below it saves a tenth of the time.
      --param=ggc-min-heapsize=1000000)
  endif()

  set(directories "")
  get_target_property(sources ${target} SOURCES)
  set_property(TARGET ${target} PROPERTY SOURCES "")
  foreach(source IN LISTS sources)
    get_source_file_property(is_separate ${source} SKIP_UNITY_BUILD_INCLUSION)
    if(is_separate)
      target_sources(${target} PRIVATE ${source})
    else()
      cmake_path(ABSOLUTE_PATH source)
      cmake_path(GET source PARENT_PATH directory)
      cmake_path(RELATIVE_PATH directory BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
      string(MAKE_C_IDENTIFIER ${directory} directory)
      list(APPEND directories ${directory})
      list(APPEND cobble_sources_in_${directory} ${source})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES directories)
  foreach(directory IN LISTS directories)
    cobble_add_unity_groups(${target} ${directory} ${cobble_sources_in_${directory}})
  endforeach()
endfunction()
