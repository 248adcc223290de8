# The unit tests use the simulated machine too.
add_library(simulated_lab STATIC agent_process.cpp command.cpp connection.cpp coordinator_process.cpp lab.cpp
                                 simulated_disk.cpp simulated_keeper.cpp simulated_time.cpp sqlite_files.cpp)
target_include_directories(simulated_lab PUBLIC .)
target_link_libraries(simulated_lab PUBLIC evenkeel_server evenkeel_agent evenkeel_keeper SQLite::SQLite3 fmt::fmt)

add_executable(fault_simulator faults.cpp main.cpp promises.cpp users.cpp)
target_link_libraries(fault_simulator PRIVATE simulated_lab)
