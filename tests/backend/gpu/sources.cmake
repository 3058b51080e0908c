ricci_internal_test(
  gpu_kernel_test
  SOURCES harness.cpp launch_test.cpp operations.cpp operations_test.cpp source_test.cpp
          ../opencl/device_test.cpp
  USES ${RICCI_FOLDERS}
  ENVIRONMENT RICCI_TEST_DEVICES=opencl RICCI_TEST_DEVICES=cuda,${RICCI_MOCK_CUDA}
              RICCI_TEST_DEVICES=metal,RICCI_MOCK_SYNTAX_EVERY=1,${RICCI_MOCK_METAL})

add_library(gpu_workloads STATIC ${CMAKE_CURRENT_LIST_DIR}/workloads.cpp
            ${PROJECT_SOURCE_DIR}/cli/bench/rows.cpp)
target_include_directories(gpu_workloads PRIVATE ${PROJECT_SOURCE_DIR}/cli)
target_link_libraries(gpu_workloads PUBLIC ricci_internals ricci_test_support PRIVATE ricci_bench_table)

ricci_internal_test(
  gpu_plan_test
  SOURCES limits_test.cpp nvrtc_test.cpp operations.cpp traffic.cpp traffic_test.cpp
  USES ${RICCI_FOLDERS})
target_link_libraries(gpu_plan_test PRIVATE gpu_workloads)
target_compile_definitions(gpu_plan_test PRIVATE NVIDIA_PACKAGES="${PROJECT_BINARY_DIR}/nvidia")
# It follows millions of accesses.
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/traffic.cpp
                            PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
