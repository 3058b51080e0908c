# The Python package alone, for another Python than that of the build which has made the library.
cmake_minimum_required(VERSION 3.25)
project(ricci_kit VERSION ${RICCI_VERSION} LANGUAGES CXX)

include(../cmake/Compiler.cmake)
add_library(ricci SHARED IMPORTED)
set_target_properties(
  ricci PROPERTIES IMPORTED_LOCATION ${RICCI_BUILD}/lib/libricci.so
                   INTERFACE_INCLUDE_DIRECTORIES ${CMAKE_CURRENT_SOURCE_DIR}/../include)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH $ORIGIN/../../lib)
add_subdirectory(../python python)
