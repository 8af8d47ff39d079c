add_library(bench_harness STATIC harness/compute.cpp harness/harness.cpp)
target_compile_features(bench_harness PUBLIC cxx_std_20)
target_compile_definitions(bench_harness PRIVATE RAMIE_BENCH_SIZES="${CMAKE_CURRENT_SOURCE_DIR}/sizes.txt")
# As an ordinary include directory this one would put the script `compare` in the place of <compare>.
target_compile_options(bench_harness PUBLIC -iquote${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(bench_harness PUBLIC Threads::Threads)
ramie_warnings(bench_harness)

# ramie_bench(name SOURCES files... LIBRARIES targets...) builds a program into bench/ of the build tree.
function(ramie_bench name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
  ramie_warnings(${name})
endfunction()

file(GLOB workload_sources CONFIGURE_DEPENDS ramie/*.cpp)
ramie_bench(ramie_workloads SOURCES ${workload_sources} LIBRARIES bench_harness ramie::ramie)

file(GLOB topics CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(topic ${topics})
  get_filename_component(folder ${topic} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME bench_compare COMMAND Python3::Interpreter -B -m unittest
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endif()
