# The public library. It holds the splitter's objects, so that users link nothing else of ours.
add_library(evenkeel_library STATIC history.cpp split_range.cpp $<TARGET_OBJECTS:evenkeel_split>)
add_library(Evenkeel::evenkeel ALIAS evenkeel_library)
set_target_properties(evenkeel_library PROPERTIES OUTPUT_NAME evenkeel EXPORT_NAME evenkeel)
set_target_properties(evenkeel_library evenkeel_split PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(evenkeel_library
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE $<TARGET_PROPERTY:evenkeel_split,INCLUDE_DIRECTORIES>)
target_compile_features(evenkeel_library PUBLIC cxx_std_17)
target_compile_options(evenkeel_library PRIVATE ${EVENKEEL_WARNINGS})
target_link_libraries(evenkeel_library PUBLIC Threads::Threads)
add_dependencies(product evenkeel_library)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME dev)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/EvenkeelConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
configure_file(${PROJECT_SOURCE_DIR}/cmake/EvenkeelConfig.cmake ${PROJECT_BINARY_DIR} COPYONLY)
install(TARGETS evenkeel_library EXPORT EvenkeelTargets DESTINATION lib)
install(EXPORT EvenkeelTargets NAMESPACE Evenkeel:: DESTINATION lib/cmake/Evenkeel)
export(EXPORT EvenkeelTargets NAMESPACE Evenkeel:: FILE ${PROJECT_BINARY_DIR}/EvenkeelTargets.cmake)
install(FILES ${PROJECT_BINARY_DIR}/EvenkeelConfig.cmake ${PROJECT_BINARY_DIR}/EvenkeelConfigVersion.cmake
        DESTINATION lib/cmake/Evenkeel)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ DESTINATION include)
