if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  message(FATAL_ERROR "Ramie runs on Linux on x86_64, not on ${CMAKE_SYSTEM_NAME} on ${CMAKE_SYSTEM_PROCESSOR}.")
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
  message(FATAL_ERROR "Ramie needs GCC 12 or later, and this is ${CMAKE_CXX_COMPILER_VERSION}. "
    "On Debian or Ubuntu: apt install g++-12, then configure a new build folder with CXX=g++-12")
endif()

# Reports a missing dependency. Configuration goes on, so that one run names everything that is missing.
function(ramie_missing what package)
  message(SEND_ERROR "Ramie needs ${what}.\n On Debian or Ubuntu: apt install ${package}\n"
    "If it is installed elsewhere, add its prefix to CMAKE_PREFIX_PATH.")
endfunction()

find_package(Threads REQUIRED)

find_package(Boost 1.74 CONFIG QUIET COMPONENTS context)
if(NOT TARGET Boost::context)
  ramie_missing("Boost.Context 1.74 or later" libboost-context-dev)
endif()

# Debian has <concurrentqueue/concurrentqueue.h>. Upstream, vcpkg and Conan have <moodycamel/concurrentqueue.h>,
# some of them under a further concurrentqueue/.
find_path(RAMIE_CONCURRENTQUEUE_DIR concurrentqueue.h
  PATH_SUFFIXES concurrentqueue concurrentqueue/moodycamel moodycamel
  DOC "The folder that holds moodycamel's concurrentqueue.h")
if(NOT RAMIE_CONCURRENTQUEUE_DIR)
  ramie_missing("moodycamel's ConcurrentQueue" libconcurrentqueue-dev)
endif()

if(RAMIE_BUILD_TESTS)
  find_package(GTest CONFIG QUIET)
  if(NOT TARGET GTest::gmock)
    ramie_missing("GoogleTest for its tests, which -DRAMIE_BUILD_TESTS=OFF leaves out" "libgtest-dev libgmock-dev")
  endif()
endif()

if(NOT TARGET Boost::context OR NOT RAMIE_CONCURRENTQUEUE_DIR OR (RAMIE_BUILD_TESTS AND NOT TARGET GTest::gmock))
  message(FATAL_ERROR "Install what is named above, then run CMake again.")
endif()
