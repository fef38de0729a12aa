# Without GPUSONDE_FUZZ, these objects are only for scripts/lint to read.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(fuzz_targets OBJECT ${sources})
target_include_directories(fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/plugins/nvidia)
target_link_libraries(fuzz_targets PUBLIC gpusonde_poller gpusonde_compat gpusonde_diag
                      nlohmann_json::nlohmann_json)
if(NOT GPUSONDE_FUZZ)
  return()
endif()

# The plugin exports none of its parsers, and the rest of the command line is slow to compile.
set(nvidia ${PROJECT_SOURCE_DIR}/plugins/nvidia)
file(GLOB smi_parsers CONFIGURE_DEPENDS ${nvidia}/smi/*.cpp)
add_executable(gpusonde_fuzz ${smi_parsers} ${nvidia}/inventory/matrix.cpp ${nvidia}/xid/log.cpp
  ${nvidia}/nvlink/reading.cpp ${nvidia}/processes/listing.cpp
  ${nvidia}/health/sections.cpp ${PROJECT_SOURCE_DIR}/src/cli/extra_opts.cpp)
target_include_directories(gpusonde_fuzz PRIVATE ${nvidia})
target_link_libraries(gpusonde_fuzz PRIVATE fuzz_targets)
target_link_options(gpusonde_fuzz PRIVATE -fsanitize=fuzzer)
# The plugins report their coverage to the libFuzzer in the program.
set_target_properties(gpusonde_fuzz PROPERTIES ENABLE_EXPORTS ON)
add_dependencies(gpusonde_fuzz ${gpusonde_plugins})
