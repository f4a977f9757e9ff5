include(Catch)

# The sanitizers check the program and its libraries. The tests' own code compiles as in any other
# build, so that ccache serves it from there.
get_directory_property(options COMPILE_OPTIONS)
list(REMOVE_ITEM options "" ${sanitizer_options})
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}")
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()
set_source_files_properties(support/support.cpp PROPERTIES
  COMPILE_DEFINITIONS EPSIM_IS_SANITIZED=$<BOOL:${EPSIM_SANITIZE}>)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC epsim_io Catch2::Catch2 ${RAPIDCHECK})
target_include_directories(test_support PUBLIC .)
if(Catch2_VERSION VERSION_GREATER_EQUAL 3)
  target_include_directories(test_support SYSTEM PUBLIC support/catch2_v3)
endif()
target_compile_options(test_support PUBLIC -O0)
set_target_properties(test_support PROPERTIES UNITY_BUILD OFF)

# One program per folder, and one process per test case: SimGrid runs once in a process.
file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM test_sources REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder ${folders})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(test_${folder} ${sources})
  # These tests describe their instances as a scenario does.
  if(TARGET epsim_${folder} AND NOT folder MATCHES "^(model|step|training)$")
    target_link_libraries(test_${folder} PRIVATE test_support epsim_${folder})
  else()
    target_link_libraries(test_${folder} PRIVATE test_support ${EPSIM_LAYERS})
  endif()
  # Without SKIP_IS_FAILURE, Catch2 3 would put its own code for a skipped test in place of ours.
  catch_discover_tests(test_${folder} SKIP_IS_FAILURE TEST_PREFIX "${folder}: " PROPERTIES
    SKIP_RETURN_CODE 77 TIMEOUT 600
    ENVIRONMENT_MODIFICATION EPSIM_SOURCE_DIR=set:${PROJECT_SOURCE_DIR})
endforeach()

epsim_plugin(soonest ../examples/soonest.cpp)
epsim_plugin(probes plugins/sources/probes.cpp)
epsim_plugin(refused plugins/sources/refused.cpp)
add_dependencies(test_plugins plugin_soonest plugin_probes plugin_refused)
add_dependencies(test_sweep plugin_soonest)

# The tests in Python. Debian has no DuckDB or Arrow, so ./dev makes a second Python with those.
find_program(SYSTEM_PYTHON python3 HINTS /usr/bin)
function(add_pytest name python)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/support/pytest.sh ${python} ${ARGN}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 ENVIRONMENT
    "EPSIM_PROGRAM=$<TARGET_FILE:epsim>;PYTHONPATH=${PROJECT_SOURCE_DIR}/analysis/python;PYTHONDONTWRITEBYTECODE=1")
endfunction()
add_pytest("server: the API and its clients" ${SYSTEM_PYTHON} server/test_api.py
           server/test_prometheus_client.py)
if(NOT EPSIM_SANITIZE)
  add_pytest("server: OpenAI's client, Prometheus and back" ${PROJECT_BINARY_DIR}/python/bin/python
             server/test_closed_loop.py)
  add_pytest("report: pages in Chromium" ${SYSTEM_PYTHON} report -k chromium)
  add_pytest("report: pages in Firefox" ${SYSTEM_PYTHON} report -k firefox)
  add_pytest("python: on the system's pandas" ${SYSTEM_PYTHON} python)
  add_pytest("python: with Parquet and a notebook" ${PROJECT_BINARY_DIR}/python/bin/python python)

  add_pytest("examples: the manual's links and blocks" ${SYSTEM_PYTHON}
             examples/test_manual_text.py)
  file(GLOB pages CONFIGURE_DEPENDS ../README.md ../docs/*.md)
  foreach(page ${pages})
    cmake_path(GET page FILENAME name)
    set(python ${SYSTEM_PYTHON})
    if(name STREQUAL python.md)  # it reads Parquet
      set(python ${PROJECT_BINARY_DIR}/python/bin/python)
    endif()
    add_pytest("examples: the commands of ${name}" ${python}
               "examples/test_manual_commands.py::test_page[${name}]")
  endforeach()
endif()

file(GLOB bench_sources CONFIGURE_DEPENDS bench/*.cpp)
if(NOT EPSIM_SANITIZE)
  add_executable(epsim_bench ${bench_sources})
  target_link_libraries(epsim_bench PRIVATE ${EPSIM_LAYERS} benchmark::benchmark_main)
  set_target_properties(epsim_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
