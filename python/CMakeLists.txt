# The wheel: the extension with the library linked in, and beside it the CLI, the BLAS and the LLVM module.
# pip runs this file.
cmake_minimum_required(VERSION 3.25)
project(tilery_python LANGUAGES C CXX)

set(TILERY_BUILD_DIR "" CACHE PATH "A finished build of this checkout, to take the library from")
find_package(Python 3.9 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind 2.10 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
# NOSTRIP: a debugger finds the list of kernels by a local symbol.
nanobind_add_module(_core NB_STATIC NOMINSIZE NOSTRIP ${sources})
target_compile_features(_core PRIVATE cxx_std_20)
target_compile_options(_core PRIVATE -O2 -Wall -Wextra -Wno-missing-field-initializers)
target_include_directories(_core PRIVATE .. ../include)
# The library stays private to the module, whatever other copy the process has loaded.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete)

if(TILERY_BUILD_DIR)
  find_file(library libtilery.a PATHS ${TILERY_BUILD_DIR} PATH_SUFFIXES runtime NO_DEFAULT_PATH REQUIRED)
  target_link_libraries(_core PRIVATE ${library} -pthread ${CMAKE_DL_LIBS})
else()
  set(TILERY_BUILD_DIR ${PROJECT_BINARY_DIR}/tilery)
  set(TILERY_BUILD_CLI ON)
  set(TILERY_BUILD_BLAS ON)
  add_subdirectory(.. ${TILERY_BUILD_DIR})
  target_link_libraries(_core PRIVATE tilery::tilery_static)
  add_dependencies(_core tilery_cli)
endif()

install(TARGETS _core DESTINATION tilery)
install(PROGRAMS ${TILERY_BUILD_DIR}/tilery DESTINATION tilery)
install(PROGRAMS ${TILERY_BUILD_DIR}/libtilery_llvm.so DESTINATION tilery OPTIONAL)
install(CODE "file(COPY_FILE ${TILERY_BUILD_DIR}/libtilery_blas.so \${CMAKE_INSTALL_PREFIX}/tilery/libtilery_blas.so)")
