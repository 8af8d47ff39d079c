ramie_bench(bench_memory SOURCES memory.cpp LIBRARIES bench_harness ramie::ramie)
