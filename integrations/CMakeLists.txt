# The module is built where collectd's headers are: installed, or unpacked by scripts/test.
find_path(collectd_INCLUDE_DIR collectd/core/daemon/plugin.h
          PATHS ${PROJECT_SOURCE_DIR}/build/servers/usr/include)
if(collectd_INCLUDE_DIR)
  file(GLOB sources CONFIGURE_DEPENDS collectd/*.cpp)
  add_library(collectd_module MODULE ${sources})
  target_include_directories(collectd_module SYSTEM PRIVATE
    ${collectd_INCLUDE_DIR} ${collectd_INCLUDE_DIR}/collectd)
  target_link_libraries(collectd_module PRIVATE gpusonde nlohmann_json::nlohmann_json)
  set_target_properties(collectd_module PROPERTIES PREFIX "" OUTPUT_NAME gpusonde
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/collectd)
  file(RELATIVE_PATH library_from_module
       ${CMAKE_INSTALL_PREFIX}/lib/collectd ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(collectd_module PROPERTIES INSTALL_RPATH $ORIGIN/${library_from_module})
  install(TARGETS collectd_module LIBRARY DESTINATION lib/collectd)
else()
  message(STATUS "The collectd module is left out, since collectd-dev is not installed")
endif()

install(DIRECTORY . DESTINATION ${CMAKE_INSTALL_DATADIR}/gpusonde/integrations
        USE_SOURCE_PERMISSIONS
        PATTERN CMakeLists.txt EXCLUDE PATTERN *.cpp EXCLUDE PATTERN *.hpp EXCLUDE)
