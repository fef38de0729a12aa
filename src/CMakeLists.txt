add_library(gpusonde_headers INTERFACE)
target_include_directories(gpusonde_headers INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(gpusonde_headers PROPERTIES EXPORT_NAME headers)

# One target for each folder, which links only what that folder may use.
function(add_layer folder)
  cmake_path(GET folder FILENAME name)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/(main|c_api)\\.cpp$")
  add_library(gpusonde_${name} STATIC ${sources})
  target_include_directories(gpusonde_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  if(ARGN)
    target_link_libraries(gpusonde_${name} ${ARGN})
  endif()
endfunction()

add_layer(model)
add_layer(system PUBLIC gpusonde_model Threads::Threads)
add_layer(loop PUBLIC gpusonde_model PRIVATE asio Threads::Threads)
add_layer(watch PUBLIC gpusonde_model PRIVATE fmt::fmt)
add_layer(settings PUBLIC gpusonde_system PRIVATE fmt::fmt nlohmann_json::nlohmann_json tomlplusplus)
add_layer(ssh_config PUBLIC gpusonde_system)
add_layer(transport PUBLIC gpusonde_loop gpusonde_system PRIVATE fmt::fmt)
add_layer(transport/ssh PUBLIC gpusonde_transport PRIVATE ssh OpenSSL::Crypto fmt::fmt)
add_layer(probe PUBLIC gpusonde_headers gpusonde_settings gpusonde_ssh gpusonde_ssh_config
                       gpusonde_watch
                PRIVATE fmt::fmt nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
add_layer(format PUBLIC gpusonde_settings PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
add_layer(fleet PUBLIC gpusonde_probe PRIVATE nlohmann_json::nlohmann_json)
add_layer(views PUBLIC gpusonde_format PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
add_layer(simulator PUBLIC gpusonde_ssh PRIVATE ssh fmt::fmt)
add_layer(metrics PUBLIC gpusonde_watch)
add_layer(cli PUBLIC gpusonde_fleet gpusonde_metrics gpusonde_views gpusonde_simulator fmt::fmt
              PRIVATE cli11 spdlog::spdlog nlohmann_json::nlohmann_json)

# These are linked only into gpusonde-serve.
add_layer(log PUBLIC gpusonde_model PRIVATE spdlog::spdlog Threads::Threads)
add_layer(store PUBLIC gpusonde_log gpusonde_format PRIVATE SQLite::SQLite3 fmt::fmt)
add_layer(notify PUBLIC gpusonde_store nlohmann_json::nlohmann_json PRIVATE CURL::libcurl fmt::fmt)
add_layer(server PUBLIC gpusonde_metrics gpusonde_notify gpusonde_views
                 PRIVATE PkgConfig::microhttpd ZLIB::ZLIB)
add_layer(daemon PUBLIC gpusonde_fleet gpusonde_server PRIVATE fmt::fmt)
add_layer(cli/served PUBLIC gpusonde_cli gpusonde_daemon)

file(GLOB assets CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/console/*.html ${PROJECT_SOURCE_DIR}/console/*.css
     ${PROJECT_SOURCE_DIR}/console/*.js ${PROJECT_SOURCE_DIR}/console/*.svg)
list(APPEND assets ${PROJECT_SOURCE_DIR}/docs/openapi.json ${dygraphs_FILE})
list(JOIN assets | asset_list)
add_custom_command(OUTPUT assets.cpp DEPENDS ${assets} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=assets.cpp -DFILES=${asset_list}
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
target_sources(gpusonde_server PRIVATE assets.cpp)
set_source_files_properties(assets.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

target_compile_definitions(gpusonde_probe PRIVATE
  GPUSONDE_PLUGINS_FROM_PROGRAM="${library_from_program}/gpusonde")

add_executable(gpusonde_program cli/main.cpp)
target_link_libraries(gpusonde_program PRIVATE gpusonde_cli)
set_target_properties(gpusonde_program PROPERTIES OUTPUT_NAME gpusonde)
add_custom_command(TARGET gpusonde_program POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink gpusonde check_gpusonde
  WORKING_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

add_executable(gpusonde-serve cli/served/main.cpp)
target_link_libraries(gpusonde-serve PRIVATE gpusonde_served)

add_library(gpusonde SHARED probe/c_api.cpp)
target_link_libraries(gpusonde PUBLIC gpusonde_headers PRIVATE gpusonde_probe gpusonde_format)
# nodelete: a name lookup may still be running on its thread when the host unloads the library.
target_link_options(gpusonde PRIVATE LINKER:-z,nodelete
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/probe/exports.map)
set_target_properties(gpusonde PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

set_target_properties(gpusonde gpusonde_program gpusonde-serve PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
foreach(target gpusonde gpusonde_cli gpusonde_daemon)
  target_compile_definitions(${target} PRIVATE GPUSONDE_VERSION="${PROJECT_VERSION}")
endforeach()
