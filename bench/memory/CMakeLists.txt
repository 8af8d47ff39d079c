add_executable(bench_memory memory.cpp)
target_link_libraries(bench_memory PRIVATE ramie::ramie)
ramie_warnings(bench_memory)
