ramie_test(stacks)

# As on a kernel without guard markers.
add_test(NAME stacks.mprotect COMMAND test_stacks --gtest_brief=1)
set_tests_properties(stacks.mprotect PROPERTIES ENVIRONMENT "RAMIE_PROCS=2;RAMIE_GUARDS=mprotect" TIMEOUT 180)

# These spend seconds waiting for the monitor, and do the same at any number of processors.
set(waiting "Overflow.*Packed:Stack.MemoryGoesBack*:CompactFiber.Loses*:CompactFiber.Crowd*")
set_property(TEST stacks.procs1 stacks.procs16 APPEND PROPERTY ENVIRONMENT "GTEST_FILTER=-${waiting}")
