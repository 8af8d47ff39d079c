if(NOT RAMIE_INTERPOSE_LOCKS)
  return()
endif()

find_package(PkgConfig QUIET)
find_package(Python3 3.10 QUIET COMPONENTS Interpreter)

# client_test(name module package server) runs name.cpp, linked to the pkg-config module, against a server.
function(client_test name module package server)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(client_${name} QUIET IMPORTED_TARGET ${module})
  endif()
  if(client_${name}_FOUND AND Python3_FOUND)
    add_executable(test_client_${name} ${name}.cpp)
    target_link_libraries(test_client_${name} PRIVATE ramie::hooks PkgConfig::client_${name})
    target_include_directories(test_client_${name} PRIVATE ${PROJECT_SOURCE_DIR})
    target_compile_options(test_client_${name} PRIVATE -O1 -g0)
    ramie_warnings(test_client_${name})
    add_test(NAME clients.${name} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/with_server.py
      ${server} $<TARGET_FILE:test_client_${name}> {port})
  else()
    add_test(NAME clients.${name} COMMAND sh -c
      "echo 'needs the packages ${package}, pkg-config and python3'; test \"$CI\" = true && exit 1; exit 77")
  endif()
  set_tests_properties(clients.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endfunction()

client_test(curl libcurl libcurl4-openssl-dev http)
client_test(hiredis hiredis libhiredis-dev redis)
client_test(libpq libpq libpq-dev postgres)
