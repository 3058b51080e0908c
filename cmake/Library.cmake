# libricci. Each folder of src/ lists its files in a sources.cmake and becomes an object library,
# which a test of internals can link alone: src/plan/loop is ricci_plan_loop.

add_library(ricci SHARED ${CMAKE_CURRENT_LIST_DIR}/lasting_statics.cpp)
add_library(ricci::ricci ALIAS ricci)
target_compile_features(ricci PUBLIC cxx_std_20)
target_include_directories(ricci PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(ricci PRIVATE ricci_dependencies)
set_target_properties(ricci PROPERTIES LINKER_LANGUAGE CXX)

if(APPLE)
  target_link_options(ricci PRIVATE "LINKER:-exported_symbol,__Z*5ricci*"
                                    "LINKER:-exported_symbol,_ricci_*")
else()
  set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
  target_link_options(ricci PRIVATE LINKER:--exclude-libs,ALL LINKER:--version-script=${exports})
  set_target_properties(ricci PROPERTIES LINK_DEPENDS ${exports})
  # Its threads and statics last as long as the process, and so must its code.
  target_link_options(ricci PRIVATE LINKER:-z,nodelete)
  # The program, not the library, brings the sanitizers' run time.
  if(NOT RICCI_SANITIZE AND NOT RICCI_FUZZ)
    target_link_options(ricci PRIVATE LINKER:--no-undefined)
  endif()
endif()

# What code needs to see the headers of src/.
add_library(ricci_internals INTERFACE)
target_include_directories(ricci_internals INTERFACE ${PROJECT_SOURCE_DIR}/include
                                                     ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(ricci_internals INTERFACE ricci_dependencies)

if(RICCI_FUZZ)
  set(RICCI_FUZZ_OPTIONS -fsanitize=fuzzer-no-link)
endif()

# Parsing these would take a third of the build. `make tidy` goes without them, and so finds an
# include that a file lacks.
set(common algorithm array atomic bit cmath fmt/format.h fmt/ranges.h functional map memory mutex
           numeric optional set span string unordered_map variant vector)
list(TRANSFORM common REPLACE ".+" "<\\0>")
file(CONFIGURE OUTPUT CMakeFiles/common_headers.cpp CONTENT "")
add_library(ricci_common_headers OBJECT ${PROJECT_BINARY_DIR}/CMakeFiles/common_headers.cpp)
target_link_libraries(ricci_common_headers PRIVATE ricci_internals)
target_compile_options(ricci_common_headers PRIVATE ${RICCI_FUZZ_OPTIONS})
target_precompile_headers(ricci_common_headers PRIVATE ${common})

# ricci_sources(FILE...) adds files of the calling folder to the library.
function(ricci_sources)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_LIST_DIR})
  string(REPLACE "/" "_" target ricci_${folder})
  if(NOT TARGET ${target})
    add_library(${target} OBJECT)
    target_link_libraries(${target} PRIVATE ricci_internals)
    target_compile_options(${target} PRIVATE ${RICCI_FUZZ_OPTIONS})
    target_precompile_headers(${target} REUSE_FROM ricci_common_headers)
    target_sources(ricci PRIVATE $<TARGET_OBJECTS:${target}>)
    string(REPLACE "/" "_" name ${folder})
    set_property(GLOBAL APPEND PROPERTY RICCI_FOLDERS ${name})
  endif()
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
  target_sources(${target} PRIVATE ${ARGN})
endfunction()

# Reads the sources.cmake of every folder under `root`.
function(ricci_read_source_lists root)
  file(GLOB_RECURSE lists CONFIGURE_DEPENDS ${root}/sources.cmake)
  foreach(list IN LISTS lists)
    include(${list})
  endforeach()
endfunction()

ricci_read_source_lists(${PROJECT_SOURCE_DIR}/src)
# For a test that uses them all.
get_property(RICCI_FOLDERS GLOBAL PROPERTY RICCI_FOLDERS)
