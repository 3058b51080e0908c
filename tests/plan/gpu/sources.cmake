ricci_internal_test(gpu_choices_test SOURCES choices_test.cpp USES ${RICCI_FOLDERS})
target_link_libraries(gpu_choices_test PRIVATE gpu_workloads)

add_executable(gpu_costs ${CMAKE_CURRENT_LIST_DIR}/gpu_costs.cpp)
list(TRANSFORM RICCI_FOLDERS PREPEND ricci_ OUTPUT_VARIABLE folders)
target_link_libraries(gpu_costs PRIVATE gpu_workloads ${folders})
add_dependencies(ricci_tests gpu_costs)
