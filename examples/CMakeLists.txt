# ramie_example(name [libraries...]) builds name.cpp into the program `name`.
function(ramie_example name)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE ramie::ramie ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
  ramie_warnings(${name})
endfunction()

file(GLOB topics CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(topic ${topics})
  get_filename_component(folder ${topic} DIRECTORY)
  get_filename_component(name ${folder} NAME)
  add_subdirectory(${folder} topics/${name})  # A program may have the name of its topic.
endforeach()
