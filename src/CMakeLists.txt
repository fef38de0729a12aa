set(public_headers
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
add_library(gpusonde_headers INTERFACE)
add_library(gpusonde::headers ALIAS gpusonde_headers)
target_include_directories(gpusonde_headers INTERFACE ${public_headers})
target_compile_features(gpusonde_headers INTERFACE cxx_std_20)
set_target_properties(gpusonde_headers PROPERTIES EXPORT_NAME headers)

set(folders_with_json config probe diag nodes formats views compat store notify reservations http daemon cli served)

# One target for each folder, which links only what that folder may use. The layers are in order.
function(add_folder name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/(main|config_file)\\.cpp$")
  add_library(gpusonde_${name} STATIC ${sources})
  target_include_directories(gpusonde_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(gpusonde_${name} ${ARGN})
  if(name IN_LIST folders_with_json)
    target_link_libraries(gpusonde_${name} PRIVATE fmt::fmt)
    target_precompile_headers(gpusonde_${name} REUSE_FROM gpusonde_precompiled_formats)
  else()
    target_precompile_headers(gpusonde_${name} REUSE_FROM gpusonde_precompiled_standard)
  endif()
endfunction()

set(json nlohmann_json::nlohmann_json)
add_folder(base base PUBLIC Threads::Threads PRIVATE gpusonde_ev PkgConfig::utf8proc OpenSSL::Crypto
                     ZLIB::ZLIB PkgConfig::deflate fmt::fmt)

add_folder(model model PUBLIC gpusonde_base gpusonde_headers)

add_folder(config config PUBLIC gpusonde_model PRIVATE fmt::fmt ${json})
add_folder(ssh_config config/ssh PUBLIC gpusonde_model)

add_folder(remote remote PUBLIC gpusonde_model PRIVATE fmt::fmt)
add_folder(ssh remote/ssh PUBLIC gpusonde_remote PRIVATE ssh OpenSSL::Crypto fmt::fmt)

add_folder(watch engine/watch PUBLIC gpusonde_model PRIVATE fmt::fmt)
add_folder(probe engine/probe
  PUBLIC gpusonde_config gpusonde_ssh gpusonde_ssh_config gpusonde_watch
  PRIVATE fmt::fmt ${json} ${CMAKE_DL_LIBS})
target_compile_definitions(gpusonde_probe PRIVATE
  GPUSONDE_PLUGINS_FROM_PROGRAM="${library_from_program}/gpusonde")
add_folder(poller engine/poller PUBLIC gpusonde_probe)

add_folder(formats output/formats PUBLIC gpusonde_config PRIVATE fmt::fmt ${json})

file(GLOB library_sources CONFIGURE_DEPENDS output/library/*.cpp)
add_library(gpusonde SHARED ${library_sources})
add_library(gpusonde::gpusonde ALIAS gpusonde)
# Not through gpusonde::headers, since a host that uses the C API needs no C++20.
target_include_directories(gpusonde INTERFACE ${public_headers})
target_link_libraries(gpusonde PRIVATE gpusonde_poller gpusonde_formats)
target_compile_definitions(gpusonde PRIVATE GPUSONDE_VERSION="${PROJECT_VERSION}")
# nodelete: a name lookup may still be running on its thread when the host unloads the library.
target_link_options(gpusonde PRIVATE LINKER:-z,nodelete
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/output/library/exports.map)
set_target_properties(gpusonde PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                      INSTALL_RPATH_USE_LINK_PATH ON)

if(GPUSONDE_LIBRARY_ONLY)
  return()
endif()

add_folder(log base/log PUBLIC gpusonde_base PRIVATE spdlog::spdlog)
target_sources(gpusonde_config PRIVATE config/config_file.cpp)
target_link_libraries(gpusonde_config PRIVATE gpusonde_tomlplusplus)
add_folder(active remote/active PUBLIC gpusonde_remote PRIVATE OpenSSL::Crypto)
file(READ remote/active/driver_test.py DRIVER_TEST)
file(READ remote/active/tester.sh tester)
string(REPLACE @DRIVER_TEST@ "${DRIVER_TEST}" tester "${tester}")
file(CONFIGURE OUTPUT tester.inc CONTENT "R\"tester(@tester@)tester\"" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS remote/active/driver_test.py
                                                               remote/active/tester.sh)
target_include_directories(gpusonde_active PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
add_folder(diag engine/diag PUBLIC gpusonde_probe gpusonde_active PRIVATE ${json})
add_folder(fleet engine/fleet PUBLIC gpusonde_config gpusonde_watch PRIVATE fmt::fmt)
add_folder(views output/views PUBLIC gpusonde_formats PRIVATE fmt::fmt ${json})
add_folder(metrics output/metrics PUBLIC gpusonde_model)
add_folder(compat output/compat PUBLIC gpusonde_metrics gpusonde_views PRIVATE fmt::fmt ${json})

# The server is linked only into gpusonde-serve.
add_folder(store server/store PUBLIC gpusonde_compat gpusonde_log ${json} PRIVATE SQLite::SQLite3 fmt::fmt)
add_folder(notify server/notify PUBLIC gpusonde_store ${json} PRIVATE CURL::libcurl fmt::fmt)
add_folder(nodes server/nodes PUBLIC gpusonde_notify gpusonde_poller gpusonde_diag)
add_folder(reservations server/reservations PUBLIC gpusonde_notify)
add_folder(http server/http PUBLIC gpusonde_nodes gpusonde_reservations PRIVATE PkgConfig::microhttpd)
add_folder(export server/export PUBLIC gpusonde_probe gpusonde_log PRIVATE ${CMAKE_DL_LIBS})
add_folder(daemon server/daemon PUBLIC gpusonde_export gpusonde_fleet gpusonde_http gpusonde_poller
                                PRIVATE fmt::fmt)

add_folder(simulator ${PROJECT_SOURCE_DIR}/tools/simulator PUBLIC gpusonde_ssh gpusonde_active PRIVATE ssh fmt::fmt)
target_include_directories(gpusonde_simulator PUBLIC ${PROJECT_SOURCE_DIR}/tools)

add_folder(cli cli PUBLIC gpusonde_poller gpusonde_diag gpusonde_fleet gpusonde_compat gpusonde_simulator
                   fmt::fmt PRIVATE gpusonde_cli11 spdlog::spdlog ${json})
add_folder(served cli/served PUBLIC gpusonde_cli gpusonde_daemon)

file(GLOB assets CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/console/*.html ${PROJECT_SOURCE_DIR}/console/*.css
     ${PROJECT_SOURCE_DIR}/console/*.js ${PROJECT_SOURCE_DIR}/console/*.svg)
list(APPEND assets ${PROJECT_SOURCE_DIR}/docs/openapi.json ${dygraphs_FILE})
list(JOIN assets | asset_list)
add_custom_command(OUTPUT assets.cpp DEPENDS ${assets} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=assets.cpp -DFILES=${asset_list}
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
target_sources(gpusonde_http PRIVATE assets.cpp)
set_source_files_properties(assets.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(gpusonde_program cli/main.cpp)
target_link_libraries(gpusonde_program PRIVATE gpusonde_cli gpusonde_allocator)
set_target_properties(gpusonde_program PROPERTIES OUTPUT_NAME gpusonde)
add_custom_command(TARGET gpusonde_program POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink gpusonde check_gpusonde
  WORKING_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

add_executable(gpusonde-serve cli/served/main.cpp)
target_link_libraries(gpusonde-serve PRIVATE gpusonde_served gpusonde_allocator)

set_target_properties(gpusonde_program gpusonde-serve PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
foreach(target gpusonde_cli gpusonde_daemon)
  target_compile_definitions(${target} PRIVATE GPUSONDE_VERSION="${PROJECT_VERSION}")
endforeach()
