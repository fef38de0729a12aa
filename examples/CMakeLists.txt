# Builds the examples against an installed gpusonde.
cmake_minimum_required(VERSION 3.22)
project(gpusonde_examples C)
find_package(gpusonde REQUIRED)

add_executable(host host/host.c)
target_link_libraries(host PRIVATE gpusonde::gpusonde)

add_library(loadavg MODULE collector/loadavg.c)
target_link_libraries(loadavg PRIVATE gpusonde::headers)
set_target_properties(loadavg PROPERTIES PREFIX "")
