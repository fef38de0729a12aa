include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gpusonde)

install(TARGETS gpusonde_program gpusonde-serve)
install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/check_gpusonde TYPE BIN)
install(TARGETS gpusonde gpusonde_headers EXPORT gpusonde)
install(TARGETS ${gpusonde_plugins} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/gpusonde)
install(DIRECTORY include/gpusonde TYPE INCLUDE)
install(DIRECTORY docs examples TYPE DOC)
install(FILES README.md LICENSE TYPE DOC)

install(EXPORT gpusonde NAMESPACE gpusonde:: FILE gpusonde-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(gpusonde-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/gpusonde-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH include_from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/gpusonde.pc.in gpusonde.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gpusonde.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
