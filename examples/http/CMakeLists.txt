find_package(OpenSSL QUIET)
if(NOT OpenSSL_FOUND)
  message(STATUS "Not building the HTTP examples: install libssl-dev")
  return()
endif()

ramie_example(http_server Boost::headers OpenSSL::SSL)
ramie_example(https_fetch Boost::headers OpenSSL::SSL)

if(RAMIE_BUILD_TESTS)
  add_test(NAME example.http COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.py)
  set_tests_properties(example.http PROPERTIES TIMEOUT 180
    ENVIRONMENT "HTTP_SERVER=$<TARGET_FILE:http_server>;HTTPS_FETCH=$<TARGET_FILE:https_fetch>")
endif()
