cmake_minimum_required(VERSION 3.25)
project(
  ricci
  VERSION 0.1.0
  DESCRIPTION "A tensor library in which all arithmetic is a formula in index notation"
  LANGUAGES CXX)

option(RICCI_CLI "Build the ricci command" ON)
option(RICCI_EXAMPLES "Build the examples" OFF)
option(RICCI_TESTS "Build the tests" OFF)
option(RICCI_PYTHON "Build the Python package" OFF)
option(RICCI_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(RICCI_FUZZ "Build the libFuzzer targets (needs Clang)" OFF)
option(RICCI_WERROR "Treat warnings as errors" OFF)

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Library.cmake)
include(cmake/BenchTable.cmake)

include(cmake/Install.cmake)
# For a wheel, python/ adds the command.
if(RICCI_CLI AND NOT SKBUILD)
  add_subdirectory(cli)
endif()
if(RICCI_EXAMPLES)
  add_subdirectory(examples)
endif()
if(RICCI_TESTS)
  enable_language(C)
  enable_testing()
  add_subdirectory(tests)
endif()
if(RICCI_PYTHON)
  add_subdirectory(python)
endif()
if(RICCI_FUZZ)
  add_subdirectory(fuzz)
endif()
