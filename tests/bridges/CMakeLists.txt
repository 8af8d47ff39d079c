find_package(OpenSSL QUIET)
if(NOT OpenSSL_FOUND)
  message(STATUS "Not testing the bridges: install libssl-dev")
  return()
endif()

ramie_test(bridges Boost::headers OpenSSL::SSL)
