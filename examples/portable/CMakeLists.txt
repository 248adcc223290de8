# Native builds, which the tests and benchmarks compare with those of `evenkeel cc`.
file(GLOB sources CONFIGURE_DEPENDS *.c *.cpp)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(native_${name} ${source})
  target_compile_options(native_${name} PRIVATE -O2)
  target_link_libraries(native_${name} PRIVATE m)
  set_target_properties(native_${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/native)
endforeach()
