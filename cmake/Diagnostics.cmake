# What the library needs for sanitizers and for backtraces.

option(RAMIE_SANITIZE_RUNTIME "Have ThreadSanitizer check Ramie's threads instead of the program's fibers" OFF)

target_compile_definitions(ramie PRIVATE RAMIE_BUILDING_LIBRARY)

get_directory_property(ramie_inherited_options COMPILE_OPTIONS)
string(TOUPPER "${CMAKE_BUILD_TYPE}" ramie_build_type)
if(RAMIE_SANITIZE_RUNTIME)
  target_compile_definitions(ramie PRIVATE RAMIE_SANITIZE_RUNTIME)
elseif("${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${ramie_build_type}} ${ramie_inherited_options}"
       MATCHES "-fsanitize=[a-z,-]*thread")
  # Unoptimised, the library would call the program's instrumented copies of inline functions.
  target_compile_options(ramie PRIVATE -fno-sanitize=thread -O2)
endif()

# GCC ships libbacktrace in its own directory, where Clang looks too. Without it a dump names exported
# functions only.
option(RAMIE_USE_LIBBACKTRACE "Read names and lines for dumps with GCC's libbacktrace, if it is there" ON)
foreach(part libbacktrace.a include/backtrace.h)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${part}
    OUTPUT_VARIABLE ramie_backtrace_part OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT IS_ABSOLUTE "${ramie_backtrace_part}")
    set(RAMIE_USE_LIBBACKTRACE OFF)
  endif()
endforeach()
if(RAMIE_USE_LIBBACKTRACE)
  set_source_files_properties(src/diagnostics/symbols.cpp
    PROPERTIES COMPILE_DEFINITIONS RAMIE_BACKTRACE_HEADER="${ramie_backtrace_part}")
  target_link_libraries(ramie PRIVATE -lbacktrace)
endif()
