# The component "library": all that a monitoring host or a plugin needs. packaging/ has the rest.
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gpusonde)

install(TARGETS gpusonde gpusonde_headers EXPORT gpusonde COMPONENT library)
install(TARGETS ${gpusonde_plugins} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/gpusonde
        COMPONENT library)
install(DIRECTORY include/gpusonde TYPE INCLUDE COMPONENT library)

install(EXPORT gpusonde NAMESPACE gpusonde:: FILE gpusonde-config.cmake DESTINATION ${package_dir}
        COMPONENT library)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(gpusonde-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/gpusonde-config-version.cmake DESTINATION ${package_dir}
        COMPONENT library)

file(RELATIVE_PATH include_from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/gpusonde.pc.in gpusonde.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gpusonde.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        COMPONENT library)
