ricci_test_support(choice.cpp)
ricci_test(devices_test ../api/harness.cpp corners_test.cpp errors_test.cpp large_test.cpp layers_test.cpp
           one_pass_test.cpp residence_test.cpp tiles_test.cpp)

# The one body of tests on each GPU, under the usual plans and under the tiny ones, which are those
# of large shapes. A plain run of CTest takes a sample, and `ctest -C devices -L devices` takes all.
set(settings_opencl "")
string(REPLACE "," ";" settings_cuda ${RICCI_MOCK_CUDA})
string(REPLACE "," ";" settings_metal ${RICCI_MOCK_METAL})
set(settings_usual "")
set(settings_tiny RICCI_TINY_CACHES=1)

set(settings_turing RICCI_MOCK_ARCHITECTURE=75)
set(settings_tf32 RICCI_TF32=1)

# Runs every `shards`th test of those that pass the filter, starting at `shard`.
function(ricci_gpu_test program gpu plans shard shards)
  cmake_parse_arguments(PARSE_ARGV 5 arg "IS_EXHAUSTIVE" "FILTER" ENVIRONMENT)
  set(name ${program}:${gpu}:${plans}:${shard}/${shards})
  if(NOT arg_FILTER)
    set(arg_FILTER */${gpu}*)
  endif()
  set(command ${program} --gtest_brief=1 --gtest_filter=${arg_FILTER})
  if(arg_IS_EXHAUSTIVE)
    set(name all:${name})
    add_test(NAME ${name} COMMAND ${command} CONFIGURATIONS devices)
    set_tests_properties(${name} PROPERTIES LABELS devices TIMEOUT 3600)
  else()
    add_test(NAME ${name} COMMAND ${command})
    set_tests_properties(${name} PROPERTIES LABELS sample)
  endif()
  set(variables ${settings_${gpu}} ${settings_${plans}} ${arg_ENVIRONMENT} RICCI_TEST_DEVICES=${gpu}
                GTEST_SHARD_INDEX=${shard} GTEST_TOTAL_SHARDS=${shards})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${variables}")
endfunction()

function(ricci_whole_suite gpu plans)
  foreach(program cases_test property_test api_test diff_test grad_test nn_test ops_test
                  random_test rows_test train_test ${ARGN})
    ricci_gpu_test(${program} ${gpu} ${plans} 0 2 IS_EXHAUSTIVE)
    ricci_gpu_test(${program} ${gpu} ${plans} 1 2 IS_EXHAUSTIVE)
  endforeach()
endfunction()

ricci_whole_suite(opencl usual devices_test)
ricci_whole_suite(cuda usual devices_test)
ricci_whole_suite(metal usual devices_test)
# Tiny plans are the same on every GPU, so the quickest runs them. Oclgrind runs them too. The
# shapes of devices_test are large already.
ricci_whole_suite(cuda tiny)

# The sample. Compiling kernels takes nearly all of the time, and PoCL six times as long as a mock.
# A worked example has five layouts, so the mocks meet each in at least three between them.
ricci_gpu_test(cases_test cuda usual 0 6)
ricci_gpu_test(cases_test cuda tiny 1 6)
ricci_gpu_test(cases_test metal usual 3 6)
ricci_gpu_test(cases_test metal tiny 4 6)
ricci_gpu_test(cases_test opencl usual 2 36)
ricci_gpu_test(cases_test opencl tiny 23 36)

ricci_gpu_test(property_test cuda usual 0 1 ENVIRONMENT RICCI_TEST_CASES=24 RICCI_TEST_SEED=100)
ricci_gpu_test(property_test cuda tiny 0 1 ENVIRONMENT RICCI_TEST_CASES=24 RICCI_TEST_SEED=200)
ricci_gpu_test(property_test metal usual 0 1 ENVIRONMENT RICCI_TEST_CASES=24 RICCI_TEST_SEED=300)
ricci_gpu_test(property_test metal tiny 0 1 ENVIRONMENT RICCI_TEST_CASES=24 RICCI_TEST_SEED=400)
ricci_gpu_test(property_test opencl tiny 0 1 FILTER *Reference/* ENVIRONMENT RICCI_TEST_CASES=12)

set(slow *.ThatDependOnDataAreShared*:Minima.*:Intermediates.*:*.ALongF32Sum*:*EveryFunction*)
string(APPEND slow :*EveryPair*:*SecondOrder*)
foreach(program api_test diff_test grad_test ops_test)
  ricci_gpu_test(${program} metal usual 0 1 FILTER */metal*-${slow})
  ricci_gpu_test(${program} cuda tiny 0 2 FILTER */cuda*-${slow})
  ricci_gpu_test(${program} opencl usual 1 8 FILTER */opencl*-${slow})
endforeach()

foreach(program nn_test random_test rows_test)
  ricci_gpu_test(${program} metal usual 0 3)
  ricci_gpu_test(${program} cuda tiny 1 3)
  ricci_gpu_test(${program} opencl usual 2 15)
endforeach()

ricci_gpu_test(train_test metal usual 0 1)

foreach(gpu opencl cuda metal)
  ricci_gpu_test(devices_test ${gpu} usual 0 1 FILTER Errors.*:Residence.*)
endforeach()
ricci_gpu_test(devices_test cuda usual 0 5 FILTER Large.*:Corners.*)
ricci_gpu_test(devices_test metal usual 2 5 FILTER Large.*:Corners.*)
ricci_gpu_test(devices_test opencl usual 0 17 FILTER Large.*)

ricci_gpu_test(devices_test cuda usual 0 2 FILTER Layers.*)
ricci_gpu_test(devices_test cuda usual 1 2 FILTER Layers.*)

set(tiled Tiles.*:Factors.*:OnePass.*:Attention.*)
ricci_gpu_test(devices_test cuda usual 1 4 FILTER ${tiled})
ricci_gpu_test(devices_test metal usual 3 11 FILTER ${tiled})
ricci_gpu_test(devices_test opencl usual 5 23 FILTER ${tiled})
ricci_gpu_test(devices_test cuda turing 0 7 FILTER Tiles.*_f16:OnePass.*_f16)
ricci_gpu_test(devices_test cuda tf32 0 7 FILTER Tiles.*_f32:OnePass.*_f32)
ricci_gpu_test(devices_test cuda turing 0 1 IS_EXHAUSTIVE FILTER Tiles.*_f16:OnePass.*_f16)
ricci_gpu_test(devices_test cuda tf32 0 1 IS_EXHAUSTIVE FILTER Tiles.*_f32:OnePass.*_f32)
ricci_gpu_test(devices_test cuda tiny 0 1 IS_EXHAUSTIVE FILTER Factors.*:OnePass.*:Layers.*Statistic*)
