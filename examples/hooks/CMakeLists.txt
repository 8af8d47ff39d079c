find_package(CURL QUIET)
if(NOT CURL_FOUND)
  message(STATUS "The example `download` is left out: it needs libcurl (package libcurl4-openssl-dev)")
  return()
endif()

ramie_example(download ramie::hooks CURL::libcurl)

find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
if(RAMIE_BUILD_TESTS AND Python3_FOUND)
  # The server answers the first three only when all three are waiting.
  add_test(NAME example.download
    COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/tests/clients/with_server.py http sh -c [[
      rm -rf downloads; at=http://127.0.0.1:{port}
      "$0" downloads $at/meet/3/a $at/meet/3/b $at/meet/3/c $at/missing; cat downloads/*
    ]] $<TARGET_FILE:download>)
  set_tests_properties(example.download PROPERTIES TIMEOUT 180
    PASS_REGULAR_EXPRESSION "missing: HTTP response code said error.*saved 3 of 4 files in downloads\nabc")
endif()
