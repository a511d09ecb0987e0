# For CPack: a .deb and a tarball of the binary, with its service. The library is installed from source.
install(FILES packaging/cobble.service DESTINATION /lib/systemd/system COMPONENT service EXCLUDE_FROM_ALL)
install(FILES packaging/cobble.toml DESTINATION /etc/cobble COMPONENT service EXCLUDE_FROM_ALL)
install(FILES packaging/cobble.service packaging/cobble.toml README.md CHANGELOG.md
  TYPE DOC COMPONENT manual EXCLUDE_FROM_ALL)
install(DIRECTORY docs TYPE DOC COMPONENT manual EXCLUDE_FROM_ALL)
install(FILES third_party/README.md DESTINATION ${CMAKE_INSTALL_DOCDIR}/third_party
  COMPONENT manual EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_CONTACT "Cobble's maintainers")
set(CPACK_PACKAGE_VENDOR Cobble)
set(CPACK_PACKAGE_FILE_NAME cobble-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/components.cmake)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Serves batches of large values from memory and NVMe.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS passwd)
# Loaded only for S3 and for PostgreSQL.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libcurl4, libpq5, ca-certificates")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(file IN ITEMS conffiles postinst prerm)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/${file})
endforeach()
include(CPack)
