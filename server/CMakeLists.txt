# The cobble binary, and cobble-server, a link to it that means `cobble serve`.
find_path(COBBLE_INCLUDE_CLI11 CLI/CLI.hpp REQUIRED)
mark_as_advanced(COBBLE_INCLUDE_CLI11)

# The files in http/assets, as the strings that http/assets.hpp declares.
set(assets "#include \"http/assets.hpp\"\n")
foreach(file IN ITEMS index.html dashboard.css dashboard.js replies.json)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS http/assets/${file})
  file(READ http/assets/${file} text)
  string(MAKE_C_IDENTIFIER ${file} name)
  string(APPEND assets
    "constexpr std::string_view cobble::server::http::assets::${name} = R\"asset(${text})asset\";\n")
endforeach()
file(CONFIGURE OUTPUT assets.cpp CONTENT "@assets@" @ONLY)

file(GLOB_RECURSE server_sources CONFIGURE_DEPENDS *.cpp)
add_executable(cobble-cli ${server_sources} ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)
set_target_properties(cobble-cli PROPERTIES OUTPUT_NAME cobble)
cobble_configure(cobble-cli)
# CLI11 and Asio each take as long as a whole group.
set_source_files_properties(cli/parse.cpp net/event_loop.cpp ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
cobble_enable_unity_build(cobble-cli)
target_include_directories(cobble-cli PRIVATE .)
target_include_directories(cobble-cli SYSTEM PRIVATE ${COBBLE_INCLUDE_CLI11})
target_link_libraries(cobble-cli PRIVATE cobble::cobble)
if(COBBLE_JEMALLOC)
  # glibc's malloc would keep each thread's peak for good, and bulk work passes between many.
  cobble_find_library(jemalloc)
  target_link_libraries(cobble-cli PRIVATE ${COBBLE_LIBRARY_jemalloc})
endif()
# Loading is most of the time that a short command takes.
target_link_options(cobble-cli PRIVATE LINKER:--gc-sections
  "$<$<BOOL:${COBBLE_STATIC_LIBRARIES}>:-static-libstdc++;-static-libgcc>")

set(server_link $<TARGET_FILE_DIR:cobble-cli>/cobble-server)
add_custom_command(TARGET cobble-cli POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink cobble ${server_link} VERBATIM)

install(TARGETS cobble-cli COMPONENT program)
install(FILES ${server_link} TYPE BIN COMPONENT program)
