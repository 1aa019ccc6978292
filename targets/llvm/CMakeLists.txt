# The LLVM module, libtilery_llvm.so: the only code that links LLVM. tilery_targets loads it on first use.
set(TILERY_LLVM AUTO CACHE STRING "Build the LLVM module: ON, OFF, or AUTO for wherever LLVM 19 is found")

include(GNUInstallDirs)
find_package(Threads REQUIRED)
target_link_libraries(tilery_targets PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(loader.cpp TARGET_DIRECTORY tilery_targets
                            PROPERTIES COMPILE_DEFINITIONS TILERY_LIBDIR="${CMAKE_INSTALL_LIBDIR}")
if(NOT TILERY_LLVM)
  return()
endif()

# LLVM's own CMake package demands a dozen development packages that this does not need.
find_program(TILERY_LLVM_CONFIG llvm-config-19)
if(TILERY_LLVM_CONFIG)
  execute_process(COMMAND ${TILERY_LLVM_CONFIG} --prefix OUTPUT_VARIABLE prefix OUTPUT_STRIP_TRAILING_WHITESPACE)
  find_path(TILERY_LLVM_INCLUDE llvm-c/Core.h PATHS ${prefix}/include NO_DEFAULT_PATH)
  find_library(TILERY_LLVM_LIBRARY NAMES LLVM-19 LLVM PATHS ${prefix}/lib NO_DEFAULT_PATH)
endif()
if(NOT TILERY_LLVM_INCLUDE OR NOT TILERY_LLVM_LIBRARY)
  set(lack "LLVM 19 was not found (Debian: llvm-19-dev; elsewhere set TILERY_LLVM_CONFIG to its llvm-config).")
  if(NOT TILERY_LLVM STREQUAL "AUTO")
    message(FATAL_ERROR "${lack}")
  endif()
  message(WARNING "${lack} This build cannot disassemble or make Arm code.")
  return()
endif()

add_library(tilery_llvm MODULE module/module.cpp module/code_generation.cpp)
target_include_directories(tilery_llvm PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(tilery_llvm SYSTEM PRIVATE ${TILERY_LLVM_INCLUDE})
target_link_libraries(tilery_llvm PRIVATE ${TILERY_LLVM_LIBRARY})
target_link_options(tilery_llvm PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/module/exports.map)
add_dependencies(tilery_targets tilery_llvm)
