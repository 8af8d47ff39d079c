file(GLOB ramie_hooks_sources CONFIGURE_DEPENDS src/hooks/*.cpp)

add_library(ramie_hooks ${ramie_hooks_sources})
add_library(ramie::hooks ALIAS ramie_hooks)
target_include_directories(ramie_hooks PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(ramie_hooks SYSTEM PRIVATE ${RAMIE_CONCURRENTQUEUE_DIR})
# Fortified headers define the very functions that the hooks do.
target_compile_options(ramie_hooks PRIVATE -U_FORTIFY_SOURCE -fno-semantic-interposition)
target_link_libraries(ramie_hooks PUBLIC ramie::ramie PRIVATE Boost::context)
set_target_properties(ramie_hooks PROPERTIES POSITION_INDEPENDENT_CODE ON)
ramie_warnings(ramie_hooks)

if(BUILD_SHARED_LIBS)
  target_sources(ramie_hooks PRIVATE runtime/locks/next.cpp)
endif()

# The program may call nothing in the library itself, and then the linker would leave it out.
if(BUILD_SHARED_LIBS)
  target_link_options(ramie_hooks INTERFACE LINKER:--no-as-needed)
else()
  target_link_options(ramie_hooks INTERFACE LINKER:--undefined=ramie_link_hooks)
endif()
