# `cmake --install` and the .deb. The program needs no other file: the copies under share/epsim are
# there to be read and edited.
include(GNUInstallDirs)
install(TARGETS epsim)
install(DIRECTORY platforms scenarios workloads DESTINATION ${CMAKE_INSTALL_DATADIR}/epsim)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
# Chart.js is inside the program, so its licence goes with it.
install(FILES /usr/share/doc/libjs-chart.js/copyright TYPE DOC RENAME copyright.chart.js OPTIONAL)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "the epsim authors")
set(CPACK_PACKAGE_DESCRIPTION
    "Given a scenario and a day of traffic, epsim reports the nodes, latency, cost
and margin of a mixture-of-experts service, and finds the cheapest fleet that
meets a service-level objective.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS slurm-client)
include(CPack)
