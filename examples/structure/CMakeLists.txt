ramie_example(worker_pool)
ramie_example(n_queens)
ramie_example(parallel_sort)

if(RAMIE_BUILD_TESTS)
  add_test(NAME example.worker_pool COMMAND worker_pool)
  set_tests_properties(example.worker_pool PROPERTIES TIMEOUT 60
    PASS_REGULAR_EXPRESSION "healthy: 40 jobs done.*corrupt: job 7 is corrupt.*stuck: timed out")
  add_test(NAME example.n_queens COMMAND n_queens 10)
  set_tests_properties(example.n_queens PROPERTIES TIMEOUT 60 PASS_REGULAR_EXPRESSION "10 queens: 724 solutions")
  add_test(NAME example.parallel_sort COMMAND parallel_sort 200000)
  set_tests_properties(example.parallel_sort PROPERTIES TIMEOUT 60
    PASS_REGULAR_EXPRESSION "200000 numbers, the same order as std::sort")
endif()
