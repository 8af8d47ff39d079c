ramie_example(embedded_runtime)

if(RAMIE_BUILD_TESTS)
  add_test(NAME example.embedded_runtime COMMAND embedded_runtime)
  set_tests_properties(example.embedded_runtime PROPERTIES TIMEOUT 60
    PASS_REGULAR_EXPRESSION "4 threads got 100 prices, worth 51500 in all; the audit saw 1000 lookups.*audit ended")
endif()
