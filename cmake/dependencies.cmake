find_package(Threads REQUIRED)
find_package(libssh 0.10 CONFIG REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(ZLIB REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(deflate REQUIRED IMPORTED_TARGET libdeflate)
find_library(ev_LIBRARY ev REQUIRED)
find_path(ev_INCLUDE_DIR ev.h REQUIRED)
add_library(ev INTERFACE IMPORTED)
target_include_directories(ev INTERFACE ${ev_INCLUDE_DIR})
target_link_libraries(ev INTERFACE ${ev_LIBRARY})

# For the programs. A host's data lives from one run to the next, which scatters glibc's heap. On
# ARM, jemalloc aborts if the kernel has larger pages than it was built for, as on Grace.
add_library(allocator INTERFACE)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT CMAKE_CXX_FLAGS_DEBUG MATCHES sanitize
   AND NOT GPUSONDE_SANITIZE)
  find_library(jemalloc_LIBRARY jemalloc REQUIRED)
  target_link_libraries(allocator INTERFACE ${jemalloc_LIBRARY})
endif()

# For gpusonde-serve.
find_package(SQLite3 3.35 REQUIRED)
find_package(CURL REQUIRED)
pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.71)
find_file(dygraphs_FILE dygraph.min.js PATHS /usr/share/javascript/dygraphs REQUIRED)

# These are used as headers alone, so that a check has fewer libraries to load.
function(find_header_library target header)
  find_path(${target}_INCLUDE_DIR ${header} REQUIRED)
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${${target}_INCLUDE_DIR})
endfunction()
find_header_library(cli11 CLI/App.hpp)
find_header_library(tomlplusplus toml++/toml.h)
