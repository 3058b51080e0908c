# The CUDA and Metal drivers against their mocks, which need Linux.
if(APPLE)
  return()
endif()

ricci_internal_test(
  driver_test
  SOURCES harness.cpp mocks_test.cpp queue_test.cpp ../cuda/device_test.cpp ../metal/device_test.cpp
  USES core plan_loop backend backend_gpu backend_cuda backend_metal)
ricci_test(driver_tensors_test tensors_test.cpp)
ricci_test(driver_foreign_test foreign_test.cpp)
ricci_test(driver_steps_test products_test.cpp steps_test.cpp)
foreach(test driver_test driver_steps_test driver_tensors_test driver_foreign_test)
  add_dependencies(${test} mock_cuda mock_metal)
  target_compile_definitions(${test} PRIVATE MOCK_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
endforeach()
