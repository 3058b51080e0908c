find_library(RICCI_OCLGRIND oclgrind-rt PATH_SUFFIXES oclgrind REQUIRED)

# ricci_oclgrind_test(name program filter [FULL] [VARIABLE=VALUE...]) runs tests in the simulator.
# A FULL one runs only with the whole suite on GPUs.
function(ricci_oclgrind_test name program filter)
  cmake_parse_arguments(PARSE_ARGV 3 arg FULL "" "")
  if(arg_FULL)
    set(only CONFIGURATIONS devices)
  endif()
  add_test(NAME oclgrind:${name}
           COMMAND ${CMAKE_CURRENT_LIST_DIR}/oclgrind.sh ${RICCI_OCLGRIND} $<TARGET_FILE:${program}>
                   --gtest_brief=1 --gtest_filter=${filter} ${only})
  set_tests_properties(oclgrind:${name} PROPERTIES ENVIRONMENT "${arg_UNPARSED_ARGUMENTS}" LABELS
                                                   devices)
endfunction()

ricci_oclgrind_test(race gpu_kernel_test OpenCl.OclgrindLogs*)
set_tests_properties(oclgrind:race PROPERTIES PASS_REGULAR_EXPRESSION
                                              "PASSED  . 1 test.*error: Oclgrind left no empty log")

ricci_oclgrind_test(kernels gpu_kernel_test Launches.*:Operations.*)

# After an upload, Oclgrind takes the rest of that buffer for uninitialised whatever kernels write
# there. So this check serves only tests that never reuse a pooled block for more.
set(strict OCLGRIND_UNINITIALIZED=1)
ricci_oclgrind_test(flipped cases_test */opencl_flipped* ${strict})
ricci_oclgrind_test(permuted:tiny cases_test */opencl_permuted* ${strict} RICCI_TINY_CACHES=1)
ricci_oclgrind_test(tiles devices_test Residence.* ${strict} OCLGRIND_COMPUTE_UNITS=40)

# A simulator is too slow for tens of millions of terms.
set(small */opencl*-*.ALongSum*)
ricci_oclgrind_test(cases cases_test ${small} FULL)
ricci_oclgrind_test(cases:tiny cases_test ${small} FULL RICCI_TINY_CACHES=1)
ricci_oclgrind_test(properties:tiny property_test */opencl* FULL RICCI_TEST_CASES=48
                    RICCI_TINY_CACHES=1)

# The example in C, against this build.
find_package(OpenCL REQUIRED)
add_executable(own_buffers ${PROJECT_SOURCE_DIR}/examples/c/own_buffers.c)
set_target_properties(own_buffers PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF LINKER_LANGUAGE CXX)
target_link_libraries(own_buffers PRIVATE ricci OpenCL::OpenCL)
add_dependencies(ricci_tests own_buffers)
foreach(place host opencl)
  add_test(NAME own_buffers:${place} COMMAND own_buffers ${place})
endforeach()
