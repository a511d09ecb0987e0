# CPack reads this for each kind of package. A tarball has no absolute paths.
set(CPACK_COMPONENTS_ALL program manual)
if(CPACK_GENERATOR STREQUAL "DEB")
  list(APPEND CPACK_COMPONENTS_ALL service)
else()
  set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
endif()
