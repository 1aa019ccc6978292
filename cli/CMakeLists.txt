find_package(CLI11 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(tilery_commands STATIC ${sources})
target_link_libraries(tilery_commands PUBLIC tilery_runtime PRIVATE nlohmann_json::nlohmann_json)

add_executable(tilery_cli main.cpp)
set_target_properties(tilery_cli PROPERTIES OUTPUT_NAME tilery)
target_link_libraries(tilery_cli PRIVATE tilery_commands CLI11::CLI11)
# This program's file has the shared library's target name, so `--target tilery` must give both.
add_dependencies(tilery_cli tilery)
if(TARGET tilery_blas)
  add_dependencies(tilery_cli tilery_blas)
endif()

include(GNUInstallDirs)
file(RELATIVE_PATH libraries_from_program ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_source_files_properties(exec.cpp PROPERTIES COMPILE_DEFINITIONS TILERY_LIBRARIES_FROM_PROGRAM="${libraries_from_program}")
