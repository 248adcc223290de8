set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME dashboard)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
add_executable(evenkeel-dashboard main.cpp views.cpp)
evenkeel_helper(evenkeel-dashboard evenkeel_session PkgConfig::httplib fmt::fmt)
