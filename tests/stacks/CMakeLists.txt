ramie_test(stacks)

# As on a kernel without guard markers.
add_test(NAME stacks.mprotect COMMAND test_stacks --gtest_brief=1)
set_tests_properties(stacks.mprotect PROPERTIES ENVIRONMENT "RAMIE_PROCS=2;RAMIE_GUARDS=mprotect" TIMEOUT 180)
