# Two precompiled headers that many targets share, since each would take as long to make its own
# as it saves. With them, GCC 12 gives false warnings in an optimized build.
if(NOT GPUSONDE_TESTS)
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
endif()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/precompiled.cpp CONTENT "")
function(add_precompiled kind)
  add_library(gpusonde_precompiled_${kind} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/precompiled.cpp)
  set_target_properties(gpusonde_precompiled_${kind} PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
  target_precompile_headers(gpusonde_precompiled_${kind} PRIVATE <algorithm> <array> <charconv> <chrono>
    <cmath> <deque> <functional> <map> <memory> <mutex> <optional> <set> <span> <string> <unordered_map>
    <variant> <vector> ${ARGN})
endfunction()

add_precompiled(standard)
add_precompiled(formats <condition_variable> <filesystem> <thread> <fmt/format.h> <nlohmann/json.hpp>)
target_link_libraries(gpusonde_precompiled_formats PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
