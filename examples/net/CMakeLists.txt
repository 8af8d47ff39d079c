ramie_example(echo_server)
ramie_example(echo_client)
ramie_example(chat_server)
ramie_example(count_words)

set(connections 9000)
if(CMAKE_CXX_FLAGS MATCHES "sanitize")
  set(connections 300)
endif()

foreach(check echo chat count_words)
  add_test(NAME example.${check}
    COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${check} $<TARGET_FILE_DIR:echo_server> ${connections})
  set_tests_properties(example.${check} PROPERTIES TIMEOUT 120)
endforeach()
