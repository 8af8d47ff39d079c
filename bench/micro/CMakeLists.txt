find_package(benchmark CONFIG QUIET)
if(NOT TARGET benchmark::benchmark_main)
  message(STATUS "Not building ramie_micro: install libbenchmark-dev")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
ramie_bench(ramie_micro SOURCES ${sources} LIBRARIES ramie::ramie Boost::context benchmark::benchmark_main)
