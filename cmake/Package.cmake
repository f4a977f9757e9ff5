# `cmake --install` and the .deb. The program needs no other file: the copies under share/epsim are
# there to be read and edited.
include(GNUInstallDirs)
install(TARGETS epsim)
install(FILES ${plugin_header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/epsim)
install(DIRECTORY examples platforms scenarios workloads
        DESTINATION ${CMAKE_INSTALL_DATADIR}/epsim)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY analysis/python/epsim DESTINATION lib/python3/dist-packages
        PATTERN __pycache__ EXCLUDE)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)

# Chart.js and the header-only libraries are inside the program, and so is the inline code of the
# others. libboost-dev only points to the package that holds Boost.
file(STRINGS packages.txt libraries REGEX "^library ")
string(REPLACE " " ";" libraries "${libraries}")
list(FILTER libraries EXCLUDE REGEX "^library$|^libboost")
foreach(library ${libraries} libboost${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR}-dev)
  set(notice /usr/share/doc/${library}/copyright)
  if(EXISTS ${notice})
    file(REAL_PATH ${notice} notice)
    install(FILES ${notice} DESTINATION ${CMAKE_INSTALL_DOCDIR}/licences RENAME ${library})
  else()
    install(CODE "message(WARNING \"There is no ${notice}; add that notice before passing this on\")")
  endif()
endforeach()
# Debian's notice of Chart.js leaves out the colour library that is bundled into it.
file(STRINGS ${CHART_JS} credits REGEX "^ \\* ")
list(JOIN credits "\n" credits)
file(WRITE ${PROJECT_BINARY_DIR}/generated/libjs-chart.js-credits "${credits}\n")
install(FILES ${PROJECT_BINARY_DIR}/generated/libjs-chart.js-credits
        DESTINATION ${CMAKE_INSTALL_DOCDIR}/licences)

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
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "curl, python3-pandas")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "g++, slurm-client")
include(CPack)
