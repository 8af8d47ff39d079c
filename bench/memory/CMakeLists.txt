ramie_bench(bench_memory SOURCES memory.cpp LIBRARIES ramie::ramie)
