ricci_internal_test(gpu_choices_test SOURCES choices_test.cpp ../../backend/gpu/workloads.cpp
                    ../../../cli/bench/rows.cpp ../../../cli/bench/network_rows.cpp USES ${RICCI_FOLDERS})
target_include_directories(gpu_choices_test PRIVATE ${PROJECT_SOURCE_DIR}/cli)
