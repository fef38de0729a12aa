# Builds the examples against an installed gpusonde.
cmake_minimum_required(VERSION 3.22)
project(gpusonde_examples C)
find_package(gpusonde REQUIRED)

add_executable(host host/host.c)
target_link_libraries(host PRIVATE gpusonde::gpusonde)

add_executable(many many/many.c)
target_link_libraries(many PRIVATE gpusonde::gpusonde)

find_package(libssh CONFIG)
if(libssh_FOUND)
  add_executable(own_session own_session/own_session.c)
  target_link_libraries(own_session PRIVATE gpusonde::gpusonde ssh)
endif()

add_library(loadavg MODULE collector/loadavg.c)
target_link_libraries(loadavg PRIVATE gpusonde::headers)
set_target_properties(loadavg PROPERTIES PREFIX "")

add_library(lines MODULE store/lines.c)
target_link_libraries(lines PRIVATE gpusonde::headers)
set_target_properties(lines PROPERTIES PREFIX "")
