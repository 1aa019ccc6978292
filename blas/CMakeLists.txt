# The library holds all of Tilery, so that it is one file to preload.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tilery_blas SHARED ${sources})
add_library(tilery::blas ALIAS tilery_blas)
target_include_directories(tilery_blas PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
# The archive alone: its target would add the shared C++ runtime.
target_link_libraries(tilery_blas PRIVATE $<TARGET_FILE:tilery_static> -pthread ${CMAKE_DL_LIBS})
add_dependencies(tilery_blas tilery_static)
set_target_properties(tilery_blas PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} EXPORT_NAME blas
                                             LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(tilery_blas PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
if(NOT TILERY_SANITIZE)
  # Preloaded, the system's C++ runtime would take the place of a newer one that the program brings, as conda's do.
  target_link_options(tilery_blas PRIVATE -static-libstdc++ -static-libgcc)
endif()

if(builds_for_arm OR CMAKE_CROSSCOMPILING)
  return()
endif()
add_executable(tilery_blas_emitter emitter/main.cpp)
target_include_directories(tilery_blas_emitter PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tilery_blas_emitter PRIVATE tilery_static)
foreach(cpu zen3 zen4 skylake-x)
  string(REGEX REPLACE "-.*" "" name prebuilt_${cpu})
  add_custom_command(OUTPUT ${name}.o ${name}.h DEPENDS tilery_blas_emitter
                     COMMAND tilery_blas_emitter ${cpu} ${name} ${CMAKE_CURRENT_BINARY_DIR})
  target_sources(tilery_blas PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.o ${CMAKE_CURRENT_BINARY_DIR}/${name}.h)
endforeach()
target_include_directories(tilery_blas SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(tilery_blas PRIVATE TILERY_HAS_PREBUILT)
