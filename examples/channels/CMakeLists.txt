ramie_example(pipeline)

if(RAMIE_BUILD_TESTS)
  add_test(NAME example.pipeline COMMAND pipeline 100000)
  set_tests_properties(example.pipeline PROPERTIES TIMEOUT 60
    PASS_REGULAR_EXPRESSION "9592 primes up to 100000; the largest is 99991")
endif()
