# Also a project of its own, which builds against an installed Ricci.
cmake_minimum_required(VERSION 3.25)
project(ricci_examples LANGUAGES CXX)

if(NOT TARGET ricci::ricci)
  find_package(ricci REQUIRED)
endif()

foreach(example char_lstm housing lenet mlp nearest_neighbour recover_blur stencil)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE ricci::ricci)
endforeach()
