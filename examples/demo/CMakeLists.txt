ramie_example(demo)

if(RAMIE_BUILD_TESTS)
  add_test(NAME example.demo COMMAND demo)
  set_tests_properties(example.demo PROPERTIES TIMEOUT 120
    PASS_REGULAR_EXPRESSION "73712 solutions.*40000 of 40000 replies were right.*73712 solutions.*100000 of 100000")
endif()
