# The headers, the libraries, the CMake package and the pkg-config files. The installed tree can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ramie)

set_target_properties(ramie_hooks PROPERTIES EXPORT_NAME hooks)
set_property(TARGET ramie_hooks APPEND PROPERTY INSTALL_RPATH $ORIGIN)
# A shared Ramie goes on finding a Boost that is outside the system's folders.
set_target_properties(ramie PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS ramie ramie_hooks EXPORT ramie INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ramie TYPE INCLUDE)
install(FILES tools/gdb/ramie.py DESTINATION ${CMAKE_INSTALL_DATADIR}/ramie/gdb)
install(FILES LICENSE CHANGELOG.md TYPE DOC)
install(EXPORT ramie NAMESPACE ramie:: FILE ramie-targets.cmake DESTINATION ${package_dir})

get_target_property(ramie_type ramie TYPE)
configure_package_config_file(cmake/ramie-config.cmake.in ramie-config.cmake INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(ramie-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/ramie-config.cmake ${PROJECT_BINARY_DIR}/ramie-config-version.cmake
  DESTINATION ${package_dir})

# The options that `target` exports in `property`, as a command line.
function(ramie_exported_flags target property result)
  get_property(options TARGET ${target} PROPERTY ${property})
  list(TRANSFORM options REPLACE "^LINKER:" "-Wl,")
  list(JOIN options " " flags)
  set(${result} "${flags}" PARENT_SCOPE)
endfunction()

# Installs `name`.pc for `target`, with the options that its CMake consumers get.
function(ramie_pkg_config target name description requires libraries)
  ramie_exported_flags(${target} INTERFACE_COMPILE_OPTIONS compile_flags)
  ramie_exported_flags(${target} INTERFACE_LINK_OPTIONS link_flags)
  file(RELATIVE_PATH to_includes ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  file(RELATIVE_PATH to_prefix ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_PREFIX})
  configure_file(cmake/ramie.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# Only one kind of library is installed, so a static one lists what it needs without waiting for --static.
set(needed_libraries -pthread)
if(ramie_type STREQUAL "STATIC_LIBRARY")
  cmake_path(SET boost_library_dir NORMALIZE "${Boost_DIR}/../..")
  string(REGEX REPLACE "/$" "" boost_library_dir "${boost_library_dir}")
  string(APPEND needed_libraries " -L${boost_library_dir} -lboost_context -l${CMAKE_DL_LIBS}")
  if(RAMIE_USE_LIBBACKTRACE)
    string(APPEND needed_libraries " -lbacktrace")
  endif()
endif()
ramie_pkg_config(ramie ramie "${PROJECT_DESCRIPTION}" "" "${needed_libraries}")
ramie_pkg_config(ramie_hooks ramie-hooks "Makes blocking libc calls park the calling fiber"
  "ramie = ${PROJECT_VERSION}" "")
