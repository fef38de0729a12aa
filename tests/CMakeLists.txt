find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(fuzz|stand_in)/[^/]*$")
add_executable(gpusonde_tests ${sources})
target_include_directories(gpusonde_tests PRIVATE .)
target_link_libraries(gpusonde_tests PRIVATE gpusonde_served gpusonde GTest::gmock_main rapidcheck
                      nlohmann_json::nlohmann_json CURL::libcurl)
target_precompile_headers(gpusonde_tests PRIVATE <gmock/gmock.h> <rapidcheck.h> <nlohmann/json.hpp>
                          <fmt/format.h> <filesystem> <fstream> <mutex> <thread>)
target_compile_definitions(gpusonde_tests PRIVATE
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" BINARY_DIR="${PROJECT_BINARY_DIR}"
  MULTIARCH="${CMAKE_LIBRARY_ARCHITECTURE}" CMAKE_PROGRAM="${CMAKE_COMMAND}"
  LIBRARY_FILE="$<TARGET_FILE:gpusonde>" IS_SANITIZED=$<BOOL:${GPUSONDE_SANITIZE}>)

set_target_properties(gpusonde_tests PROPERTIES UNITY_BUILD_BATCH_SIZE 20)
set(CMAKE_UNITY_BUILD OFF)

function(add_test_module name source)
  add_library(${name} MODULE ${source})
  target_link_libraries(${name} PRIVATE gpusonde_headers ${CMAKE_DL_LIBS})
  target_compile_definitions(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY modules)
  add_dependencies(gpusonde_tests ${name})
endfunction()
add_test_module(loadavg ${PROJECT_SOURCE_DIR}/examples/collector/loadavg.c)
add_test_module(lines ${PROJECT_SOURCE_DIR}/examples/store/lines.c)
add_test_module(odd_collectors modules/odd_collectors.c)
add_test_module(other_vendor modules/other_vendor.c)
add_test_module(namesakes modules/namesakes.c)
add_test_module(misnamed modules/odd_collectors.c MISNAMED)
add_test_module(future_abi modules/odd_collectors.c FUTURE_ABI)
add_test_module(fake_resolver modules/fake_resolver.c)
add_test_module(shifted_clock modules/shifted_clock.c)
add_test_module(cuda_stand_in modules/cuda_stand_in.c)
set_target_properties(cuda_stand_in PROPERTIES OUTPUT_NAME libcuda SUFFIX .so.1
  LIBRARY_OUTPUT_DIRECTORY modules/cuda)
# python3 loads it, and has no sanitizers.
target_compile_options(cuda_stand_in PRIVATE -fno-sanitize=all)
target_link_options(cuda_stand_in PRIVATE -fno-sanitize=all)

function(add_test_host name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE gpusonde ${ARGN})
  add_dependencies(gpusonde_tests ${name})
endfunction()
add_test_host(example_host ${PROJECT_SOURCE_DIR}/examples/host/host.c)
add_test_host(own_session ${PROJECT_SOURCE_DIR}/examples/own_session/own_session.c ssh)
add_test_host(threaded_host api/threaded_host.c Threads::Threads)
add_test_host(vault_host api/vault_host.c)
# libssh 0.11 deprecates a call whose successor 0.10 lacks.
target_compile_options(own_session PRIVATE -Wno-deprecated-declarations)
add_dependencies(gpusonde_tests gpusonde_program gpusonde-serve)
if(TARGET nvml_stand_in)
  add_dependencies(gpusonde_tests nvml_stand_in)
endif()

# These drive the built programs from outside. The sanitizers add little to what the other tests give
# them, except for the collectd module and the active tests.
find_program(python_PROGRAM python3 PATHS /usr/bin NO_DEFAULT_PATH REQUIRED)
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.py)
foreach(script IN LISTS scripts)
  string(REPLACE .py "" name ${script})
  if(NOT GPUSONDE_SANITIZE OR name MATCHES "collectd|diag|life|granting|upkeep|stores")
    add_test(NAME ${name} COMMAND ${python_PROGRAM} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script})
    set_tests_properties(${name} PROPERTIES TIMEOUT 900 COST 100 SKIP_RETURN_CODE 77 ENVIRONMENT
      "PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/support;GPUSONDE_TREE=${PROJECT_BINARY_DIR}")
  endif()
endforeach()
if(TEST hosts/zabbix_test)
  set_tests_properties(hosts/zabbix_test nodes/kubernetes_test PROPERTIES LABELS slow)
endif()

# nvidia-smi cannot load a sanitized library, and starting each of those tests only to skip it is slow.
# The console's tests spend their time in the browser, which is not sanitized.
if(GPUSONDE_SANITIZE)
  set(filter TEST_FILTER -RealSmi*:Console.*:ConsoleFleet.*:ConsoleCharts.*:ConsoleActions.*)
endif()
gtest_discover_tests(gpusonde_tests ${filter} DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES TIMEOUT 180)
