# A plugin sees the public headers and its own folder, and nothing else.
function(add_plugin name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(${name}_plugin MODULE ${sources})
  target_include_directories(${name}_plugin PRIVATE ${name})
  target_link_libraries(${name}_plugin PRIVATE gpusonde_headers)
  target_precompile_headers(${name}_plugin REUSE_FROM precompiled_standard)
  set_target_properties(${name}_plugin PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gpusonde)
  add_dependencies(gpusonde_program ${name}_plugin)
  add_dependencies(gpusonde ${name}_plugin)
  set(gpusonde_plugins ${gpusonde_plugins} ${name}_plugin PARENT_SCOPE)
endfunction()

add_plugin(nvidia)
add_plugin(linux)
# Its collectors share a namespace, and each has the same private names.
set_target_properties(linux_plugin PROPERTIES UNITY_BUILD OFF)
set(gpusonde_plugins ${gpusonde_plugins} PARENT_SCOPE)
