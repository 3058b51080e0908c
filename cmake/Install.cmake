# What `cmake --install` puts down: the library, its headers and the package for find_package.

if(SKBUILD)
  # In a wheel, the package is the prefix.
  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME python)
  set(CMAKE_INSTALL_LIBDIR ricci/lib)
  set(CMAKE_INSTALL_INCLUDEDIR ricci/include)
  set(CMAKE_INSTALL_DOCDIR ricci/doc)
endif()
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ricci)

install(TARGETS ricci EXPORT ricci INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ricci TYPE INCLUDE)
install(FILES include/ricci.h TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
# The library has no public dependency, so its exported target is the whole package.
install(EXPORT ricci NAMESPACE ricci:: FILE ricciConfig.cmake DESTINATION ${package_dir})

write_basic_package_version_file(ricciConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/ricciConfigVersion.cmake DESTINATION ${package_dir})
