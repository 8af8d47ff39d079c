ramie_example(calculator)

add_test(NAME example.calculator COMMAND calculator "2 * (3 + 4) - -1.5" "1 + * 2")
set_tests_properties(example.calculator PROPERTIES TIMEOUT 20
  PASS_REGULAR_EXPRESSION "= 15\\.5\n.*column 5: expected a number")
