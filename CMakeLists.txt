cmake_minimum_required(VERSION 3.22)
project(epsim VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Discrete-event simulator of large MoE inference clusters")

option(EPSIM_TESTS "Build the tests and benchmarks" OFF)
option(EPSIM_WERROR "Treat warnings as errors" OFF)
option(EPSIM_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(EPSIM_FUZZ "Build the libFuzzer target; needs Clang and EPSIM_SANITIZE" OFF)

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

# Each layer may use only those before it.
epsim_layer(sim/core fmt::fmt spdlog::spdlog ZLIB::ZLIB Boost::headers nlohmann_json::nlohmann_json)
epsim_layer(sim/config yaml-cpp)
epsim_layer(sim/io simdjson::simdjson ${LIBCSV})
epsim_layer(sim/prefix tsl::robin_map)
epsim_layer(sim/policy ${CMAKE_DL_LIBS})
epsim_layer(sim/model)
# Nothing refers to a policy or a kind of attention that registers itself, so the linker keeps it
# only if it is in the same object as the registry.
set_target_properties(epsim_policy epsim_model PROPERTIES UNITY_BUILD ON)
epsim_layer(sim/hardware pugixml::pugixml)
epsim_layer(sim/workload)
epsim_layer(sim/experts)
epsim_layer(sim/step)
epsim_layer(sim/cache)
epsim_layer(sim/metrics)
epsim_layer(sim/engine PkgConfig::SimGrid)
epsim_layer(sim/instance)
epsim_layer(sim/router)
epsim_layer(sim/fleet)
epsim_layer(sim/training)
epsim_layer(sim/scenario)
epsim_layer(sim/results)
epsim_layer(analysis/launch)
epsim_layer(analysis/timeline)
epsim_layer(analysis/audit)
epsim_layer(analysis/calibrate Eigen3::Eigen)
epsim_layer(analysis/runs)
epsim_layer(analysis/monitoring)
epsim_layer(analysis/serve Threads::Threads)
# Boost.Beast is slow to compile, and its one user rarely changes.
set_source_files_properties(analysis/serve/http_server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
epsim_layer(analysis/validate)
epsim_layer(analysis/sweep)
epsim_layer(analysis/plan)
epsim_layer(analysis/report)

include(cmake/Builtins.cmake)

file(GLOB cli_sources CONFIGURE_DEPENDS analysis/cli/*.cpp)
add_executable(epsim ${cli_sources})
target_link_libraries(epsim PRIVATE ${EPSIM_LAYERS} CLI11::CLI11)
set_target_properties(epsim PROPERTIES UNITY_BUILD_BATCH_SIZE 6)
# CLI11 is slow to compile, and its one user rarely changes.
set_source_files_properties(analysis/cli/main.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O0)

include(cmake/PluginHeader.cmake)
include(cmake/Package.cmake)
include(cmake/Fuzz.cmake)

if(EPSIM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
