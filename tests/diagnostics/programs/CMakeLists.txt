include(CheckCXXSourceCompiles)

# scenes_<name>, built with the given flags if the compiler has what they need.
function(ramie_scenes name)
  set(CMAKE_REQUIRED_LINK_OPTIONS ${ARGN})
  check_cxx_source_compiles("int main() {}" RAMIE_HAVE_${name})
  if(RAMIE_HAVE_${name})
    add_executable(scenes_${name} scenes.cpp)
    target_link_libraries(scenes_${name} PRIVATE ramie::ramie)
    target_compile_options(scenes_${name} PRIVATE -O0 -g1 ${ARGN})
    target_link_options(scenes_${name} PRIVATE ${ARGN})
  endif()
endfunction()

# tools.<name> passes if the command's output matches `expected`, or with "" if it exits with 0.
function(ramie_tool_test name expected)
  add_test(NAME tools.${name} COMMAND ${ARGN})
  set_tests_properties(tools.${name} PROPERTIES TIMEOUT 120
    ENVIRONMENT "RAMIE_PROCS=2;ASAN_OPTIONS=detect_stack_use_after_return=1")
  if(expected)
    set_tests_properties(tools.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}")
  endif()
endfunction()

ramie_scenes(plain)
ramie_scenes(asan -fsanitize=address)
ramie_scenes(tsan -fsanitize=thread)

if(TARGET scenes_asan)
  ramie_tool_test(asan.is_quiet "" scenes_asan correct)
  ramie_tool_test(asan.finds_use_after_free "heap-use-after-free" scenes_asan use_after_free)
  ramie_tool_test(lsan.sees_parked_fibers "" scenes_asan exit)
  ramie_tool_test(lsan.finds_leak "Direct leak" scenes_asan leak)
endif()

if(TARGET scenes_tsan)
  ramie_tool_test(tsan.is_quiet "" scenes_tsan correct)
  ramie_tool_test(tsan.finds_race_across_yield "data race" scenes_tsan race_across_yield)
  ramie_tool_test(tsan.finds_race_across_sleep "data race" scenes_tsan race_across_sleep)
  ramie_tool_test(tsan.names_fibers "'fiber [0-9]+ \"actor\" at scenes.cpp:[0-9]+'" scenes_tsan race_across_yield)
endif()

set(plain $<TARGET_FILE:scenes_plain>)
find_program(RAMIE_VALGRIND valgrind)
if(RAMIE_VALGRIND)
  set(memcheck ${RAMIE_VALGRIND} -q --fair-sched=yes --leak-check=full --error-exitcode=1)
  ramie_tool_test(valgrind.is_quiet "" ${memcheck} ${plain} correct)
  ramie_tool_test(valgrind.finds_use_after_free "Invalid read" ${memcheck} ${plain} use_after_free)
endif()

find_program(RAMIE_GDB gdb)
if(RAMIE_GDB)
  set(gdb ${RAMIE_GDB} -nx -batch -x ${PROJECT_SOURCE_DIR}/tools/gdb/ramie.py)
  set(backtrace "\"owner\"[^\n]*waiting on a channel receive\n.*park_owning_memory.*on a task\n.*join_sleeper")
  ramie_tool_test(gdb.live "${backtrace}" ${gdb} -ex "run trap" -ex "fiber all" ${plain})
  ramie_tool_test(gdb.generators "\"main\"[^\n]*running\n.*trap_and_clear.*\"spinner\"[^\n]*running\n.*spin_while_set"
    ${gdb} -ex "run trap_in_generators" -ex "fiber all" ${plain})
  ramie_tool_test(gdb.core "${backtrace}" ${gdb} -ex "set environment RAMIE_GUARDS mprotect"
    -ex "set environment MALLOC_ARENA_MAX 1" -ex "run trap" -ex "gcore scenes.core" -ex kill
    -ex "core-file scenes.core" -ex "shell rm scenes.core" -ex "fiber all" ${plain})
endif()
