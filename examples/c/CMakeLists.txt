# A project of its own, in C alone, for an installed Ricci.
cmake_minimum_required(VERSION 3.25)
project(ricci_from_c LANGUAGES C)

find_package(ricci REQUIRED)
find_package(OpenCL REQUIRED)

add_executable(own_buffers own_buffers.c)
set_target_properties(own_buffers PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(own_buffers PRIVATE ricci::ricci OpenCL::OpenCL)
