# A plugin sees the public headers and its own folder, and nothing else.
foreach(name linux nvidia)
  set(target gpusonde_${name}_plugin)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(${target} MODULE ${sources})
  target_include_directories(${target} PRIVATE ${name})
  target_link_libraries(${target} PRIVATE gpusonde_headers)
  target_precompile_headers(${target} REUSE_FROM gpusonde_precompiled_standard)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gpusonde)
  list(APPEND gpusonde_plugins ${target})
  string(APPEND files "${name}.so ")
endforeach()
# Its collectors share a namespace, and each has the same private names.
set_target_properties(gpusonde_linux_plugin PROPERTIES UNITY_BUILD OFF)

target_compile_definitions(gpusonde_probe PRIVATE GPUSONDE_OWN_PLUGINS="${files}")
add_dependencies(gpusonde ${gpusonde_plugins})
if(TARGET gpusonde_program)
  add_dependencies(gpusonde_program ${gpusonde_plugins})
endif()
set(gpusonde_plugins ${gpusonde_plugins} PARENT_SCOPE)
