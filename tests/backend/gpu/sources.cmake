ricci_internal_test(
  gpu_kernel_test
  SOURCES harness.cpp launch_test.cpp operations.cpp operations_test.cpp source_test.cpp
          ../opencl/device_test.cpp
  USES ${RICCI_FOLDERS}
  ENVIRONMENT RICCI_TEST_DEVICES=opencl RICCI_TEST_DEVICES=cuda,${RICCI_MOCK_CUDA}
              RICCI_TEST_DEVICES=metal,RICCI_MOCK_SYNTAX_EVERY=1,${RICCI_MOCK_METAL})

ricci_internal_test(
  gpu_plan_test
  SOURCES limits_test.cpp nvrtc_test.cpp operations.cpp traffic.cpp traffic_test.cpp workloads.cpp
          ../../../cli/bench/rows.cpp ../../../cli/bench/network_rows.cpp
  USES ${RICCI_FOLDERS})
target_include_directories(gpu_plan_test PRIVATE ${PROJECT_SOURCE_DIR}/cli)
# It follows millions of accesses.
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/traffic.cpp
                            PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
