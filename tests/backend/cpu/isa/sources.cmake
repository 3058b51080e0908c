# Kernels for AVX-512 and NEON, on an x86 machine that may have neither.
execute_process(COMMAND ${RICCI_LLVM_CONFIG} --targets-built OUTPUT_VARIABLE llvm_targets)
if(APPLE OR RICCI_SANITIZE OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64
   OR NOT llvm_targets MATCHES AArch64)
  return()
endif()
set(here ${CMAKE_CURRENT_LIST_DIR})

# Only tests link LLVM's AArch64 target.
ricci_ask_llvm(llvm_arm --libfiles aarch64codegen)
add_library(ricci_processors STATIC ${here}/processors.cpp)
target_include_directories(ricci_processors PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ricci_processors PUBLIC ${llvm_arm} ricci_internals)

ricci_internal_test(
  isa_test
  SOURCES listing.cpp loops_test.cpp ../../gpu/workloads.cpp ../../../../cli/bench/rows.cpp
  USES ${RICCI_FOLDERS} processors)
target_include_directories(isa_test PRIVATE ${PROJECT_SOURCE_DIR}/cli)
target_link_libraries(isa_test PRIVATE ricci_bench_table)
# It reads megabytes of text with regular expressions.
set_source_files_properties(${here}/listing.cpp PROPERTIES COMPILE_OPTIONS -O1
                                                           SKIP_PRECOMPILE_HEADERS ON)

set(runner ${CMAKE_CURRENT_BINARY_DIR}/arm_runner)
set(runner_sources ${here}/runner.cpp ${PROJECT_SOURCE_DIR}/src/backend/cpu/symbols.cpp)
add_custom_command(
  OUTPUT ${runner}
  COMMAND aarch64-linux-gnu-g++ -std=c++20 -O2 -static -I${PROJECT_SOURCE_DIR}/src
          -I${CMAKE_CURRENT_SOURCE_DIR} ${runner_sources} -o ${runner}
  DEPENDS ${runner_sources} ${here}/protocol.hpp ${PROJECT_SOURCE_DIR}/src/core/half.hpp)

# The library's objects, with an emulated `cpu` device for the real one.
add_library(ricci_emulation OBJECT ${here}/device.cpp ${here}/qemu.cpp ${here}/scalef.cpp)
target_compile_options(ricci_emulation PRIVATE -O2)
target_compile_definitions(ricci_emulation PRIVATE RICCI_ARM_RUNNER="${runner}")
target_link_libraries(ricci_emulation PUBLIC ricci_processors)
list(TRANSFORM RICCI_FOLDERS REPLACE "(.+)" "$<TARGET_OBJECTS:ricci_\\1>" OUTPUT_VARIABLE objects)
set(objects "$<FILTER:${objects},EXCLUDE,/cpu/device.cpp>")

# Preloaded, it serves any test of the public API.
add_library(ricci_emulated SHARED ${PROJECT_SOURCE_DIR}/cmake/lasting_statics.cpp "${objects}")
target_link_libraries(ricci_emulated PRIVATE ricci_emulation)
target_link_options(ricci_emulated PRIVATE $<TARGET_PROPERTY:ricci,LINK_OPTIONS>)
set_target_properties(ricci_emulated PROPERTIES OUTPUT_NAME ricci LIBRARY_OUTPUT_DIRECTORY
                                                ${CMAKE_CURRENT_BINARY_DIR}/emulated)
add_dependencies(ricci_tests ricci_emulated)

add_executable(emulated_codegen_test EXCLUDE_FROM_ALL $<TARGET_OBJECTS:codegen_test> "${objects}")
target_link_libraries(emulated_codegen_test PRIVATE ricci_emulation ricci_test_support)
add_custom_target(ricci_isa_tests DEPENDS ${runner})
add_dependencies(ricci_isa_tests emulated_codegen_test)

# ricci_emulated_test(processor plans program [IS_SAMPLE] [FILTER filter] [ENVIRONMENT A=1 ...])
# A plain run of CTest takes the samples, and `ctest -C isa -L isa` takes the others.
function(ricci_emulated_test processor plans program)
  cmake_parse_arguments(PARSE_ARGV 3 arg IS_SAMPLE FILTER ENVIRONMENT)
  set(name ${program}:${processor}:${plans})
  if(NOT arg_FILTER)
    set(arg_FILTER *)
  endif()
  set(command ${program} --gtest_brief=1 --gtest_filter=${arg_FILTER})
  if(arg_IS_SAMPLE)
    add_test(NAME ${name} COMMAND ${command})
  else()
    set(name all:${name})
    add_test(NAME ${name} COMMAND ${command} CONFIGURATIONS isa)
    set_tests_properties(${name} PROPERTIES LABELS isa)
  endif()
  set(variables ${arg_ENVIRONMENT} RICCI_TEST_DEVICES=cpu RICCI_TEST_PROCESSOR=${processor}
                LD_PRELOAD=$<TARGET_FILE:ricci_emulated>)
  if(plans STREQUAL tiny)
    list(APPEND variables RICCI_TINY_CACHES=1)
  endif()
  # The loader only warns, and the tests would then pass on the real device.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${variables}" FAIL_REGULAR_EXPRESSION
                                          "cannot be preloaded")
endfunction()

ricci_emulated_test(znver4 tiny property_test IS_SAMPLE FILTER *Reference/*
                    ENVIRONMENT RICCI_TEST_CASES=24 RICCI_TEST_SEED=500)

set(lowering Access.*:Lowering.*:Casts.*:Operations.*:*Function.*:Exponential.*)
foreach(processor znver4 apple-m1)
  ricci_emulated_test(${processor} usual emulated_codegen_test FILTER ${lowering})
  ricci_emulated_test(${processor} usual cases_test)
  ricci_emulated_test(${processor} usual property_test)
endforeach()
set(seed 1000)
foreach(processor sapphirerapids neoverse-n1 neoverse-v2)
  ricci_emulated_test(${processor} tiny property_test ENVIRONMENT RICCI_TEST_SEED=${seed})
  math(EXPR seed "${seed} + 1000")
endforeach()
foreach(processor sapphirerapids neoverse-n1)
  ricci_emulated_test(${processor} tiny rows_test)
endforeach()
