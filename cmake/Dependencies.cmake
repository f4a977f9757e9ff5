# Nothing is looked for as REQUIRED, so that one message names all that is missing.
set(missing_libraries "")
# epsim_need(RESULT NAME) records NAME if the search that sets the variable RESULT has failed.
macro(epsim_need result name)
  if(NOT ${result})
    list(APPEND missing_libraries "${name}")
  endif()
endmacro()

find_package(PkgConfig REQUIRED)
pkg_check_modules(SimGrid QUIET IMPORTED_TARGET simgrid>=3.32)
epsim_need(SimGrid_FOUND "SimGrid 3.32 or later")
find_package(Boost 1.74 CONFIG QUIET)
epsim_need(Boost_FOUND "Boost 1.74 or later")
foreach(package CLI11 Eigen3 fmt nlohmann_json pugixml simdjson spdlog Threads tsl-robin-map yaml-cpp ZLIB)
  find_package(${package} QUIET)
  epsim_need(${package}_FOUND ${package})
endforeach()
find_library(LIBCSV csv)
epsim_need(LIBCSV libcsv)
find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js)
epsim_need(CHART_JS "Chart.js 3 (give its chart.min.js as -DCHART_JS=FILE)")

if(EPSIM_TESTS)
  # Catch2 3 would turn down a request for 2.13 or later.
  find_package(Catch2 QUIET)
  epsim_need(Catch2_FOUND "Catch2 2.13 or 3")
  find_package(benchmark QUIET)
  epsim_need(benchmark_FOUND "Google Benchmark")
  find_library(RAPIDCHECK rapidcheck)
  epsim_need(RAPIDCHECK RapidCheck)
endif()

if(missing_libraries)
  list(JOIN missing_libraries "\n  " missing_libraries)
  message(FATAL_ERROR "These libraries are missing:\n  ${missing_libraries}\n"
          "Install them, or set CMAKE_PREFIX_PATH to where they are. "
          "packages.txt has Debian's names for them.")
endif()
