add_executable(jacobi programs/jacobi.cpp)
set_target_properties(jacobi PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
add_custom_target(benchmarks DEPENDS product jacobi fault_simulator)
