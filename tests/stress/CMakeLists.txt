file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(stress ${sources})
target_include_directories(stress PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(stress PRIVATE ramie::ramie ${CMAKE_DL_LIBS})
target_compile_options(stress PRIVATE -O1)
set_target_properties(stress PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
ramie_warnings(stress)

add_test(NAME stress COMMAND stress --seconds 3 --seed 1)
set_tests_properties(stress PROPERTIES LABELS stress TIMEOUT 180)

# Only with `ctest -C long`. It draws its own seed.
add_test(NAME stress.minute COMMAND stress --seconds 60 CONFIGURATIONS long)
set_tests_properties(stress.minute PROPERTIES LABELS stress TIMEOUT 300)
