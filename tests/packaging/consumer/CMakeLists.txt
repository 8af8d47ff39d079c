# Somebody else's project. ROUTE says how it gets Ramie; ../run copies it out of the checkout and adds demo.cpp.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(ROUTE STREQUAL "find_package")
  find_package(ramie 0.1 REQUIRED COMPONENTS hooks)
elseif(ROUTE STREQUAL "add_subdirectory")
  add_subdirectory(ramie)
else()
  include(FetchContent)
  FetchContent_Declare(ramie GIT_REPOSITORY ${RAMIE_URL} GIT_TAG main)
  FetchContent_MakeAvailable(ramie)
endif()

add_executable(demo demo.cpp)
target_link_libraries(demo PRIVATE ramie::ramie)

add_executable(hooked hooked.cpp)
target_link_libraries(hooked PRIVATE ramie::hooks)
