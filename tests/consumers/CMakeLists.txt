# Other people's projects, built outside the checkout. Sanitized libraries would need sanitized consumers.
if(TILERY_SANITIZE OR CMAKE_CROSSCOMPILING OR NOT TILERY_INSTALL)
  return()
endif()
foreach(way installed packaged fetched)
  add_test(NAME consumer_${way}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/consume ${way} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  set_tests_properties(consumer_${way} PROPERTIES ENVIRONMENT
    "CC=${CMAKE_C_COMPILER};CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
endforeach()
# Installing and packaging both write the build's manifest.
set_tests_properties(consumer_installed consumer_packaged PROPERTIES RESOURCE_LOCK install_manifest)
