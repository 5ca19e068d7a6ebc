# What `cmake --install` and CPack deliver. kernels/ installs its own part.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(deploy ${PROJECT_SOURCE_DIR}/deploy)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)

add_custom_command(
  OUTPUT thermited.1.gz
  COMMAND thermited manual man > thermited.1
  COMMAND gzip -9 -n -f thermited.1
  DEPENDS thermited
  VERBATIM)
add_custom_target(man_page ALL DEPENDS thermited.1.gz)

install(TARGETS thermited)
install(FILES ${PROJECT_BINARY_DIR}/thermited.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES README.md CHANGELOG.md LICENSE Containerfile TYPE DOC)
install(FILES LICENSE RENAME copyright TYPE DOC)
install(DIRECTORY kits TYPE DOC FILES_MATCHING PATTERN kit.toml REGEX "/(project|private|examples|cases|judge|tools)$" EXCLUDE)
install(DIRECTORY docs deploy TYPE DOC PATTERN completions EXCLUDE PATTERN systemd EXCLUDE)
install(FILES ${deploy}/systemd/thermited.service DESTINATION ${CMAKE_INSTALL_DATADIR}/systemd/user)
install(FILES ${deploy}/completions/thermited.bash RENAME thermited DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${deploy}/completions/thermited.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
# Debian's zsh looks in the first beneath /usr, and every zsh in the second beneath /usr/local.
foreach(folder vendor-completions site-functions)
  install(FILES ${deploy}/completions/thermited.zsh RENAME _thermited DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${folder})
endforeach()

# After installing: find_package(thermite_worker), and link thermite::worker.
add_library(thermite_worker INTERFACE)
target_include_directories(thermite_worker INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(thermite_worker PROPERTIES EXPORT_NAME worker)
set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/thermite_worker)
write_basic_package_version_file(thermite_worker-config-version.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(TARGETS thermite_worker EXPORT thermite_worker-config COMPONENT worker)
install(EXPORT thermite_worker-config NAMESPACE thermite:: DESTINATION ${package_folder} COMPONENT worker)
install(FILES ${PROJECT_BINARY_DIR}/thermite_worker-config-version.cmake DESTINATION ${package_folder} COMPONENT worker)
install(FILES include/thermite/worker.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/thermite COMPONENT worker)

set(CPACK_GENERATOR TGZ)
find_program(SHLIBDEPS_PROGRAM dpkg-shlibdeps)
if(SHLIBDEPS_PROGRAM)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_FILE_NAME thermite-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "Thermite's contributors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "judge for coding agents' proposals")
set(CPACK_PACKAGE_DESCRIPTION "Agents propose changes to a project. Thermite builds each in a sandbox,\nmeasures it beside the best version so far, and promotes proven gains.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "bubblewrap (>= 0.8), ca-certificates, gcc, git, libc6-dev, make, python3-jinja2")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "openssh-client, poppler-utils")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libpcre2-dev")
include(CPack)
