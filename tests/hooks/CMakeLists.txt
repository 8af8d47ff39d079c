if(NOT RAMIE_INTERPOSE_LOCKS)
  return()
endif()

# A library that knows nothing of Ramie, built as distributions build theirs.
add_library(foreign_library SHARED foreign/library.cpp)
target_compile_features(foreign_library PRIVATE cxx_std_20)
target_compile_options(foreign_library PRIVATE -O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fno-sanitize=all)
target_link_libraries(foreign_library PRIVATE ${CMAKE_DL_LIBS})
ramie_warnings(foreign_library)

ramie_test(hooks ramie::hooks foreign_library)

# A program that hides the hooks from its shared libraries.
if(NOT BUILD_SHARED_LIBS AND NOT CMAKE_CXX_FLAGS MATCHES "sanitize")
  add_executable(hidden_hooks foreign/hidden.cpp)
  target_link_libraries(hidden_hooks PRIVATE ramie::hooks)
  target_link_options(hidden_hooks PRIVATE LINKER:--exclude-libs,ALL)
  add_test(NAME hooks.hidden COMMAND hidden_hooks)
  set_tests_properties(hooks.hidden PROPERTIES PASS_REGULAR_EXPRESSION "linked but not in effect" TIMEOUT 20)
endif()
