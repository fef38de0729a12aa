# Every target has gpusonde's prefix, since a project that includes this one may have the plain name.
find_package(Threads REQUIRED)
find_package(libssh 0.10 CONFIG REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(ZLIB REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(deflate REQUIRED IMPORTED_TARGET libdeflate)

function(find_headers name header)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  add_library(gpusonde_${name} INTERFACE IMPORTED)
  target_include_directories(gpusonde_${name} INTERFACE ${${name}_INCLUDE_DIR})
endfunction()
find_headers(ev ev.h)
find_library(ev_LIBRARY ev REQUIRED)
target_link_libraries(gpusonde_ev INTERFACE ${ev_LIBRARY})

if(GPUSONDE_LIBRARY_ONLY)
  return()
endif()

find_package(spdlog REQUIRED)
# These are used as headers alone, so that a check has fewer libraries to load.
find_headers(cli11 CLI/App.hpp)
find_headers(tomlplusplus toml++/toml.h)

# A host's data lives from one run to the next, which scatters glibc's heap. On ARM, jemalloc aborts
# if the kernel has larger pages than it was built for, as on Grace.
add_library(gpusonde_allocator INTERFACE)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT CMAKE_CXX_FLAGS_DEBUG MATCHES sanitize
   AND NOT GPUSONDE_SANITIZE)
  find_library(jemalloc_LIBRARY jemalloc REQUIRED)
  target_link_libraries(gpusonde_allocator INTERFACE ${jemalloc_LIBRARY})
endif()

# For gpusonde-serve.
find_package(SQLite3 3.35 REQUIRED)
find_package(CURL REQUIRED)
pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.71)
find_file(dygraphs_FILE dygraph.min.js PATHS /usr/share/javascript/dygraphs REQUIRED)
