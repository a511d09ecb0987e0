# Programs that use the library. A project of your own needs only find_package(cobble) or
# add_subdirectory, and then target_link_libraries(program PRIVATE cobble::cobble).
foreach(example IN ITEMS embedded client retrieval)
  add_executable(example-${example} ${example}.cpp)
  cobble_configure(example-${example})
  target_link_libraries(example-${example} PRIVATE cobble::cobble)
endforeach()
