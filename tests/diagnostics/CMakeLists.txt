ramie_test(diagnostics)
if(NOT RAMIE_USE_LIBBACKTRACE)
  set_target_properties(test_diagnostics PROPERTIES ENABLE_EXPORTS ON)
endif()

# The tools are tried on an uninstrumented library, as a user with an installed one would.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize" AND NOT RAMIE_SANITIZE_RUNTIME)
  add_subdirectory(programs)
endif()
