option(RAMIE_BENCH_SHARING "With GCC: make ramie_workloads count its writes to shared cache lines" OFF)
add_library(bench_sharing OBJECT sharing.cpp)
target_compile_features(bench_sharing PRIVATE cxx_std_20)
ramie_warnings(bench_sharing)
if(RAMIE_BENCH_SHARING)
  # No sanitizer runs: these only make the compiler call sharing.cpp before each load and store.
  target_compile_options(ramie PUBLIC -fsanitize=kernel-address --param=asan-instrumentation-with-call-threshold=0
    --param=asan-stack=0 --param=asan-globals=0)
  target_link_libraries(ramie_workloads PRIVATE bench_sharing)
endif()
