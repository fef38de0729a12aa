cmake_minimum_required(VERSION 3.22)
project(gpusonde VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Tells whether GPUs are healthy, busy or free, over SSH")

string(COMPARE NOTEQUAL "${PROJECT_IS_TOP_LEVEL}" ON is_subproject)
option(GPUSONDE_LIBRARY_ONLY "Build only the library and its plugins" ${is_subproject})
option(GPUSONDE_TESTS "Build the tests" OFF)
option(GPUSONDE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(GPUSONDE_FUZZ "Build the fuzzer, which needs Clang" OFF)
option(GPUSONDE_UNITY "Compile each target as one file, which suits a build from scratch" OFF)
set(GPUSONDE_UNITY_BATCH 0 CACHE STRING "With GPUSONDE_UNITY, the most sources in one file; 0 for all")
option(GPUSONDE_WERROR "Treat compiler warnings as errors" OFF)
if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)
include(cmake/precompiled.cmake)

# The build tree has the layout of an installed one, so plugins are found the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
file(RELATIVE_PATH library_from_program ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
cmake_path(SET CMAKE_LIBRARY_OUTPUT_DIRECTORY NORMALIZE
           ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${library_from_program})

if(GPUSONDE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link,float-cast-overflow)
endif()

add_subdirectory(src)
add_subdirectory(plugins)
include(cmake/install_library.cmake)
if(GPUSONDE_LIBRARY_ONLY)
  return()
endif()

add_subdirectory(bench EXCLUDE_FROM_ALL)
add_subdirectory(integrations)
add_subdirectory(packaging)

# nvidia-smi cannot load a library that needs a sanitizer's runtime.
if(NOT GPUSONDE_SANITIZE AND PROJECT_IS_TOP_LEVEL)
  add_subdirectory(tests/real_smi/stand_in EXCLUDE_FROM_ALL)
endif()
if(GPUSONDE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(GPUSONDE_TESTS OR GPUSONDE_FUZZ)
  add_subdirectory(tests/fuzz EXCLUDE_FROM_ALL)
endif()
