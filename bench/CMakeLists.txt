# cobble-bench. It uses Cobble through the public headers, and other libraries as peers.
file(GLOB bench_sources CONFIGURE_DEPENDS *.cpp)
add_executable(cobble-bench ${bench_sources})
cobble_configure(cobble-bench)
cobble_enable_unity_build(cobble-bench)
find_library(COBBLE_LIBRARY_pq pq REQUIRED)
target_link_libraries(cobble-bench PRIVATE cobble::cobble cobble::libraries ${COBBLE_LIBRARY_pq})
