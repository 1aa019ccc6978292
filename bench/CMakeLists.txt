add_executable(bench_latency latency.cpp)
target_link_libraries(bench_latency PRIVATE tilery::tilery ${CMAKE_DL_LIBS})

add_executable(bench_cache_threads cache_threads.cpp)
target_link_libraries(bench_cache_threads PRIVATE tilery::tilery -pthread)

add_executable(bench_blas blas.cpp)
target_link_libraries(bench_blas PRIVATE ${CMAKE_DL_LIBS})

add_executable(bench_encoder encoder.cpp)
target_link_libraries(bench_encoder PRIVATE encoder_model ${CMAKE_DL_LIBS})

foreach(name named_sizes ranking row search)
  add_executable(bench_${name} compiler/${name}.cpp)
  target_link_libraries(bench_${name} PRIVATE tilery_runtime nlohmann_json::nlohmann_json)
endforeach()
