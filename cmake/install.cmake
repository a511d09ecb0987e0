# Installs the library, its headers, and what find_package(cobble) reads.
include(CMakePackageConfigHelpers)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/cobble)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/cobble-config-version.cmake
  COMPATIBILITY SameMajorVersion)

install(TARGETS cobble EXPORT cobble-targets)
install(DIRECTORY include/cobble TYPE INCLUDE)
install(EXPORT cobble-targets NAMESPACE cobble:: DESTINATION ${package_directory})
install(FILES cmake/cobble-config.cmake cmake/toolchain.cmake third_party/libraries.cmake
  ${PROJECT_BINARY_DIR}/cobble-config-version.cmake DESTINATION ${package_directory})
