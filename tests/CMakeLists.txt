# ramie_test(name [libraries...]) builds the folder `name` into test_<name> and runs it at 1, 2 and 16
# processors.
function(ramie_test name)
  file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/*.cpp)
  add_executable(test_${name} ${sources})
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(test_${name} PRIVATE ramie::ramie GTest::gtest_main GTest::gmock ${ARGN})
  # Tests compile in half the time at -O1 without debug information.
  target_compile_options(test_${name} PRIVATE -O1 -g0)
  # With CMAKE_UNITY_BUILD, a suite is one translation unit.
  set_target_properties(test_${name} PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  ramie_warnings(test_${name})
  foreach(procs 1 2 16)
    add_test(NAME ${name}.procs${procs} COMMAND test_${name} --gtest_brief=1)
    set_tests_properties(${name}.procs${procs} PROPERTIES ENVIRONMENT RAMIE_PROCS=${procs} TIMEOUT 180)
  endforeach()
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
