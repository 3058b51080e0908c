# Flags and tools shared by every target.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# The hot loops are generated at run time, so -O3 would only add size and build time.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# The build tree has the shape of an installed one, so that one run path serves both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
# How a run path names the folder of the file that holds it.
if(APPLE)
  set(RICCI_ORIGIN @loader_path)
else()
  set(RICCI_ORIGIN $ORIGIN)
endif()

# The reference device rounds every operation, which a fused multiply-add would not.
add_compile_options(-ffp-contract=off)
add_compile_options(-Wall -Wextra -ffunction-sections -fdata-sections)
if(RICCI_WERROR)
  add_compile_options(-Werror)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 sees overlapping and huge copies in std::string that cannot happen.
  add_compile_options(-Wno-restrict -Wno-stringop-overflow)
endif()

if(APPLE)
  add_link_options(LINKER:-dead_strip)
else()
  add_link_options(LINKER:--gc-sections LINKER:--as-needed)
  include(CheckLinkerFlag)
  check_linker_flag(CXX -fuse-ld=lld RICCI_HAVE_LLD)
  if(RICCI_HAVE_LLD)
    add_link_options(-fuse-ld=lld)
  endif()
endif()

find_program(RICCI_CCACHE ccache)
if(RICCI_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Without these it would keep nothing that uses a precompiled header, and preprocess files twice.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_DEPEND=1
                                  CCACHE_INODECACHE=1 ${RICCI_CCACHE})
  add_compile_options("$<$<CXX_COMPILER_ID:Clang,AppleClang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()

if(RICCI_SANITIZE)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
