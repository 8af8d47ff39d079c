find_path(RAMIE_RELACY_DIR relacy/relacy.hpp DOC "The folder that holds relacy/relacy.hpp")
if(NOT RAMIE_RELACY_DIR)
  message(STATUS "Skipping the model checks, which need Relacy (on Debian or Ubuntu: apt install relacy-dev)")
  return()
endif()
# Relacy switches stacks and replaces operator new behind a sanitizer's back.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  return()
endif()

# It does not link the library: the same headers are compiled here with other atomics.
add_executable(model_check main.cpp)
target_compile_features(model_check PRIVATE cxx_std_20)
target_include_directories(model_check PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(model_check SYSTEM PRIVATE ${RAMIE_RELACY_DIR})
target_compile_definitions(model_check PRIVATE RAMIE_ATOMICS_HEADER="tests/model/atomics.hpp")
# The fortified longjmp refuses to change stack.
target_compile_options(model_check PRIVATE -O1 -g0 -U_FORTIFY_SOURCE)
ramie_warnings(model_check)

foreach(protocol ready_queue fresh_queue wake_up wait_state lease bias)
  add_test(NAME model.${protocol} COMMAND model_check ${protocol})
  set_tests_properties(model.${protocol} PROPERTIES LABELS model TIMEOUT 180)
endforeach()
