set(fuzz_sources tests/fuzz/parsers_fuzz.cpp tests/fuzz/mutator.cpp tests/fuzz/sandbox.cpp)

# Outside a fuzzing build the target is only compiled, so that it is checked like all other code.
if(EPSIM_FUZZ)
  add_executable(epsim_fuzz ${fuzz_sources})
  # Their own comparisons would only mislead the fuzzer and slow it down.
  set_source_files_properties(tests/fuzz/mutator.cpp tests/fuzz/sandbox.cpp PROPERTIES
    SKIP_UNITY_BUILD_INCLUSION ON
    COMPILE_OPTIONS "-fno-sanitize=fuzzer-no-link;-Wno-unused-command-line-argument")
  # tests/fuzz/sandbox.cpp stands in for these functions. The last two are std::filesystem::status.
  set(status _ZNSt10filesystem6statusERKNS_7__cxx114pathE)
  target_link_options(epsim_fuzz PRIVATE -fsanitize=fuzzer
    LINKER:--wrap=gzopen,--wrap=stat,--wrap=${status},--wrap=${status}RSt10error_code)
  target_link_libraries(epsim_fuzz PRIVATE epsim_serve)
elseif(EPSIM_TESTS AND NOT EPSIM_SANITIZE)
  add_library(epsim_fuzz OBJECT ${fuzz_sources})
  target_compile_options(epsim_fuzz PRIVATE -O0)
  target_link_libraries(epsim_fuzz PRIVATE epsim_serve)
endif()
