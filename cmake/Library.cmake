file(GLOB_RECURSE ramie_sources CONFIGURE_DEPENDS runtime/*.cpp src/*.cpp)
list(FILTER ramie_sources EXCLUDE REGEX "/src/hooks/")
file(GLOB lock_interposers runtime/locks/interposed/*.cpp)
# They define libc's names, which the files that call those must not see.
set_source_files_properties(${lock_interposers} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(NOT RAMIE_INTERPOSE_LOCKS)
  list(REMOVE_ITEM ramie_sources ${lock_interposers})
  set_source_files_properties(runtime/locks/locking.cpp PROPERTIES COMPILE_DEFINITIONS RAMIE_NO_LOCK_INTERPOSERS)
endif()

add_library(ramie ${ramie_sources})
add_library(ramie::ramie ALIAS ramie)
target_compile_features(ramie PUBLIC cxx_std_20)
target_include_directories(ramie
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(ramie SYSTEM PRIVATE ${RAMIE_CONCURRENTQUEUE_DIR})
# A frame larger than the guard would otherwise step over it.
target_compile_options(ramie PUBLIC -fstack-clash-protection PRIVATE -fno-semantic-interposition)
# Otherwise a change anywhere shifts the switch and channel paths, and their speed with them.
target_compile_options(ramie PRIVATE -falign-functions=64)
# GCC stops inlining once a large translation unit has grown by a share, even into the hottest paths.
target_compile_options(ramie PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=200>)
target_link_libraries(ramie PUBLIC Threads::Threads PRIVATE Boost::context ${CMAKE_DL_LIBS})
set_target_properties(ramie PROPERTIES POSITION_INDEPENDENT_CODE ON)
ramie_warnings(ramie)
if(RAMIE_INTERPOSE_LOCKS)
  # See runtime/locks/interposed/once.cpp.
  target_link_options(ramie INTERFACE
    LINKER:--wrap=__cxa_guard_acquire,--wrap=__cxa_guard_release,--wrap=__cxa_guard_abort)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/Diagnostics.cmake)

# ThreadSanitizer cannot follow the fences in ConcurrentQueue, or a function that returns on another fiber.
set_source_files_properties(runtime/scheduler/global_queue.cpp runtime/os/sanitizer.cpp
  PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread,address)
