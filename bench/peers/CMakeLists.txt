# The peers in C++. bench/compare builds those in Go and Rust, and reads absent-peers.txt to know what to skip.
ramie_bench(epoll_workloads SOURCES epoll.cpp LIBRARIES bench_harness)

find_package(Boost 1.74 CONFIG QUIET COMPONENTS fiber)
if(TARGET Boost::fiber)
  ramie_bench(boost_fiber_workloads SOURCES boost_fiber.cpp LIBRARIES bench_harness Boost::fiber)
else()
  message(STATUS "Not benchmarking Boost.Fiber: install libboost-fiber-dev")
  list(APPEND absent_peers boost_fiber_workloads)
endif()

find_package(TBB CONFIG QUIET)
if(TARGET TBB::tbb)
  ramie_bench(tbb_workloads SOURCES tbb.cpp LIBRARIES bench_harness TBB::tbb)
else()
  message(STATUS "Not benchmarking oneTBB: install libtbb-dev")
  list(APPEND absent_peers tbb_workloads)
endif()

file(WRITE ${PROJECT_BINARY_DIR}/bench/absent-peers.txt "${absent_peers}")
