ricci_sources(access.cpp arithmetic.cpp compiler.cpp device.cpp launch.cpp emitter.cpp hardware.cpp host.cpp
              linker.cpp lower.cpp symbols.cpp threads.cpp)

# Kernels on the disk are keyed by their loop IR, and so also by the code that lowers it.
file(GLOB lowering ${CMAKE_CURRENT_LIST_DIR}/*.?pp)
list(APPEND lowering ${PROJECT_SOURCE_DIR}/src/plan/loop/kernel.hpp ${PROJECT_SOURCE_DIR}/src/plan/loop/kernel.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${lowering})
set(digest "")
foreach(file IN LISTS lowering)
  file(SHA256 ${file} own)
  string(SHA256 digest "${digest}${own}")
endforeach()
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/device.cpp
                            PROPERTIES COMPILE_DEFINITIONS RICCI_LOWERING_DIGEST="${digest}")
