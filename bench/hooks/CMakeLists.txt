ramie_bench(hooked_workloads SOURCES echo.cpp LIBRARIES bench_harness ramie::hooks)
ramie_bench(hook_costs SOURCES costs.cpp LIBRARIES ramie::hooks ${CMAKE_DL_LIBS})
