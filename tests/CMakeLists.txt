# Each folder lists its tests in a sources.cmake, with the functions below.

find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# Tests spend their time in the library and in the compiler, not in their own code.
add_compile_options(-O0)
# ccache would hash the whole precompiled header for every file.
unset(CMAKE_CXX_COMPILER_LAUNCHER)

# The helpers that all tests share, and the owner of the precompiled header.
add_library(ricci_test_support STATIC main.cpp)
target_include_directories(ricci_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}
                                                     ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(ricci_test_support
                           PUBLIC RICCI_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
target_link_libraries(ricci_test_support PUBLIC GTest::gmock GTest::gtest rapidcheck ricci_fmt
                                                nlohmann_json::nlohmann_json Threads::Threads)
target_compile_options(ricci_test_support PUBLIC -fPIC)
target_precompile_headers(ricci_test_support PRIVATE <gmock/gmock.h> <gtest/gtest.h>)
set_target_properties(ricci_test_support PROPERTIES POSITION_INDEPENDENT_CODE OFF)

add_custom_target(ricci_tests)

# ricci_test_support(FILE...) adds helpers that every test may use.
function(ricci_test_support)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
  target_sources(ricci_test_support PRIVATE ${ARGN})
endfunction()

function(ricci_add_test name sources variants)
  list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ricci_test_support)
  target_precompile_headers(${name} REUSE_FROM ricci_test_support)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  add_dependencies(ricci_tests ${name})

  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  foreach(variant IN LISTS variants)
    string(REPLACE "," ";" variables ${variant})
    add_test(NAME ${name}:${variant} COMMAND ${name} --gtest_brief=1)
    set_tests_properties(${name}:${variant} PROPERTIES ENVIRONMENT "${variables}")
  endforeach()
endfunction()

# ricci_test(name FILE... [ENVIRONMENT A=1 B=2,C=3 ...]) tests the public API of libricci.
# Each ENVIRONMENT entry runs the same binary once more, with those variables set.
function(ricci_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" ENVIRONMENT)
  ricci_add_test(${name} "${arg_UNPARSED_ARGUMENTS}" "${arg_ENVIRONMENT}")
  target_link_libraries(${name} PRIVATE ricci)
endfunction()

# ricci_internal_test(name SOURCES FILE... USES core plan_loop ... [ENVIRONMENT ...]) links the
# named folders of src/ instead, and so reaches what the library hides.
function(ricci_internal_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;ENVIRONMENT")
  ricci_add_test(${name} "${arg_SOURCES}" "${arg_ENVIRONMENT}")
  list(TRANSFORM arg_USES PREPEND ricci_)
  target_link_libraries(${name} PRIVATE ${arg_USES} ricci_internals)
endfunction()

# RICCI_MOCK_CUDA and RICCI_MOCK_METAL are ENVIRONMENT entries that make those devices the mocks.
# mocks.env has the same settings, one a line, for pytest and the shell.
set(mock_cuda ${CMAKE_CURRENT_BINARY_DIR}/libmock_cuda.so)
set(mock_metal ${CMAKE_CURRENT_BINARY_DIR}/libmock_metal.so)
set(RICCI_MOCK_CUDA RICCI_CUDA_LIBRARY=${mock_cuda},RICCI_NVRTC_LIBRARY=${mock_cuda})
string(APPEND RICCI_MOCK_CUDA ,RICCI_CUBLAS_LIBRARY=${mock_cuda})
set(RICCI_MOCK_METAL RICCI_METAL_LIBRARY=${mock_metal},RICCI_OBJC_LIBRARY=${mock_metal})
string(REPLACE "," "\n" mock_settings "${RICCI_MOCK_CUDA},${RICCI_MOCK_METAL}")
file(CONFIGURE OUTPUT mocks.env CONTENT "${mock_settings}\n" @ONLY)

ricci_read_source_lists(${CMAKE_CURRENT_SOURCE_DIR})
