# Without libFuzzer it is only compiled, so that it is linted and does not rot.
set(wavelet ${PROJECT_SOURCE_DIR}/src/extras/opencl/wavelet)
if(EVENKEEL_FUZZ)
  add_executable(fuzz_parsers parsers.cpp ${wavelet}/image.cpp)
  target_link_options(fuzz_parsers PRIVATE -fsanitize=fuzzer)
  # Only the code that parses is traced, as that slows it severalfold.
  foreach(module domain pattern table reading trained codec tables kernel portable messages cluster discovery grammar inspect)
    target_compile_options(evenkeel_${module} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  # msgpack-cxx tries whether 2^64 fits an integer by converting it.
  foreach(module codec messages)
    target_compile_options(evenkeel_${module} PRIVATE -fno-sanitize=float-cast-overflow)
  endforeach()
  target_compile_options(fuzz_parsers PRIVATE -fsanitize=fuzzer-no-link)
else()
  add_library(fuzz_parsers OBJECT parsers.cpp)
endif()
target_include_directories(fuzz_parsers PRIVATE ${wavelet})
target_link_libraries(fuzz_parsers PRIVATE evenkeel_cluster evenkeel_portable evenkeel_grammar evenkeel_tables evenkeel_discovery evenkeel_kernel
                                           evenkeel_inspect fmt::fmt)
