# What is installed beside the library, and the .deb.
install(TARGETS gpusonde_program gpusonde-serve)
install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/check_gpusonde TYPE BIN)
install(DIRECTORY ../docs ../examples TYPE DOC)
install(FILES ../README.md ../LICENSE TYPE DOC)

set(share ${CMAKE_INSTALL_DATADIR})
install(FILES completion.bash DESTINATION ${share}/bash-completion/completions RENAME gpusonde)
install(FILES completion.bash DESTINATION ${share}/bash-completion/completions RENAME check_gpusonde)
install(FILES completion.zsh DESTINATION ${share}/zsh/vendor-completions RENAME _gpusonde)
install(FILES gpusonde.service DESTINATION lib/systemd/system)
install(FILES gpusonde.toml local.conf DESTINATION ${share}/gpusonde)

file(RELATIVE_PATH plugin_target
     ${CMAKE_INSTALL_PREFIX}/lib/nagios/plugins ${CMAKE_INSTALL_FULL_BINDIR}/gpusonde)
file(CREATE_LINK ${plugin_target} ${CMAKE_CURRENT_BINARY_DIR}/check_gpusonde SYMBOLIC)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/check_gpusonde DESTINATION lib/nagios/plugins)

find_program(help2man_PROGRAM help2man)
if(help2man_PROGRAM AND NOT GPUSONDE_SANITIZE)
  add_custom_command(OUTPUT man1/gpusonde.1.gz DEPENDS gpusonde_program gpusonde-serve man-pages VERBATIM
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/man-pages $<TARGET_FILE:gpusonde_program> ${PROJECT_VERSION} man1)
  add_custom_target(man_pages ALL DEPENDS man1/gpusonde.1.gz)
  install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/man1 TYPE MAN)
endif()

# Only the package has these, so that `cmake --install` writes nothing outside its prefix.
install(FILES gpusonde.toml DESTINATION /etc/gpusonde COMPONENT deb EXCLUDE_FROM_ALL)
file(READ ${PROJECT_SOURCE_DIR}/LICENSE copyright)
if(EXISTS /usr/share/doc/libjs-dygraphs/copyright)
  file(READ /usr/share/doc/libjs-dygraphs/copyright dygraphs_copyright)
  string(APPEND copyright "\ngpusonde-serve embeds dygraphs:\n\n${dygraphs_copyright}")
endif()
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/copyright "${copyright}")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/copyright TYPE DOC COMPONENT deb EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
foreach(component Unspecified library deb)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} gpusonde ${component} /)
endforeach()
set(CPACK_PACKAGE_CONTACT "The gpusonde maintainers <gpusonde@localhost>" CACHE STRING
    "The maintainer of the package")
set(CPACK_PACKAGE_DESCRIPTION
"Logs in to GPU machines as a plain user and runs read-only nvidia-smi queries,
with nothing installed there. It is a plugin for Icinga, Nagios, collectd,
Zabbix, Checkmk and Telegraf, a Prometheus exporter with a web console, a
command for people, and a C library.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_DEPENDS passwd)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS openssh-client)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA deb/*)
include(CPack)
