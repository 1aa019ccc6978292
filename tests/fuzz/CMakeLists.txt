# Each NAME_fuzzer.cpp becomes fuzz_NAME, and the tests replay corpus/NAME through it. To search for new inputs:
#   CC=clang-19 CXX=clang++-19 cmake -B build-fuzz -DTILERY_SANITIZE=fuzzer-no-link,address,undefined
#   cmake --build build-fuzz --target fuzz_spec
#   mkdir build-fuzz/found && build-fuzz/fuzz_spec -max_total_time=600 build-fuzz/found tests/fuzz/corpus/spec
function(tilery_fuzzer name)
  add_executable(fuzz_${name} ${name}_fuzzer.cpp)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  if(TILERY_SANITIZE MATCHES "fuzzer")
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz_${name} PRIVATE replay.cpp)
  endif()
  file(GLOB inputs CONFIGURE_DEPENDS corpus/${name}/*)
  add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${inputs})
endfunction()

tilery_fuzzer(spec tilery_compiler tilery_targets)
tilery_fuzzer(npy tilery_commands)
