# How each of Ramie's libraries is compiled and linked. None of it reaches a consumer.
function(ramie_library_settings target)
  set_target_properties(${target} PROPERTIES
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    VISIBILITY_INLINES_HIDDEN ON
    UNITY_BUILD_MODE GROUP)

  # A parent project that chose no build type still gets a quick runtime.
  target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O2>)

  # A shared library then calls its own functions directly, calls others with no PLT stub, and reads its
  # thread_local variables with no call. Its symbols stay exported, so those that interpose on libc still do.
  # Binding at load time keeps the dynamic linker's large frames off fiber stacks.
  target_compile_options(${target} PRIVATE -fno-plt -ftls-model=initial-exec)
  if(BUILD_SHARED_LIBS)
    target_link_options(${target} PRIVATE LINKER:-Bsymbolic-functions LINKER:-z,now)
  endif()

  # With CMAKE_UNITY_BUILD, each folder is one translation unit.
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE path)
    cmake_path(GET path PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER "${folder}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
