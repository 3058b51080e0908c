# Defines ricci_dependencies. Every library in it is linked statically or lives in its headers, so
# that libricci needs only the C and C++ run-time libraries.

if(APPLE)
  # Homebrew keeps what macOS also has out of its own prefix.
  foreach(prefix $ENV{HOMEBREW_PREFIX} /opt/homebrew /usr/local)
    list(APPEND CMAKE_PREFIX_PATH ${prefix}/opt/zlib ${prefix}/opt/opencl-headers)
  endforeach()
endif()

find_package(Threads REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

# Finds lib<name>.a and its header, as the target ricci_static::<name>.
function(ricci_find_static name header)
  find_library(RICCI_${name}_ARCHIVE lib${name}.a REQUIRED)
  find_path(RICCI_${name}_INCLUDE ${header} REQUIRED)
  add_library(ricci_static::${name} STATIC IMPORTED)
  set_target_properties(
    ricci_static::${name} PROPERTIES IMPORTED_LOCATION ${RICCI_${name}_ARCHIVE}
                                     INTERFACE_INCLUDE_DIRECTORIES ${RICCI_${name}_INCLUDE})
endfunction()

ricci_find_static(z zlib.h)
ricci_find_static(zstd zstd.h)
ricci_find_static(utf8proc utf8proc.h)
ricci_find_static(png png.h)
target_link_libraries(ricci_static::png INTERFACE ricci_static::z)
if(NOT APPLE)
  # Debian's libpng.a addresses `stderr` as only a program can. A copy of it uses a variable of
  # src/io/png.cpp instead, which a shared library can reach.
  set(png_copy ${PROJECT_BINARY_DIR}/CMakeFiles/libpng.a)
  execute_process(COMMAND ${CMAKE_OBJCOPY} --redefine-sym stderr=ricci_png_stderr
                          ${RICCI_png_ARCHIVE} ${png_copy}.new COMMAND_ERROR_IS_FATAL ANY)
  file(COPY_FILE ${png_copy}.new ${png_copy} ONLY_IF_DIFFERENT)
  set_target_properties(ricci_static::png PROPERTIES IMPORTED_LOCATION ${png_copy})
endif()
find_path(RICCI_DLPACK_INCLUDE dlpack/dlpack.h REQUIRED)
# Only the declarations: the library is loaded at run time.
find_path(RICCI_OPENCL_INCLUDE CL/cl.h REQUIRED)

include(${CMAKE_CURRENT_LIST_DIR}/StaticLLVM.cmake)

# Debian has no static fmt, and its header-only mode costs seconds in every file that formats.
if(fmt_VERSION VERSION_LESS 10)
  get_target_property(fmt_include fmt::fmt-header-only INTERFACE_INCLUDE_DIRECTORIES)
  add_library(ricci_fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt_instances.cpp)
  target_include_directories(ricci_fmt SYSTEM PUBLIC ${fmt_include})
else()
  add_library(ricci_fmt INTERFACE)
  target_link_libraries(ricci_fmt INTERFACE fmt::fmt-header-only)
endif()

add_library(ricci_dependencies INTERFACE)
target_include_directories(ricci_dependencies SYSTEM INTERFACE ${RICCI_DLPACK_INCLUDE}
                                                               ${RICCI_OPENCL_INCLUDE})
target_link_libraries(
  ricci_dependencies
  INTERFACE ricci_fmt ricci_llvm ricci_static::png ricci_static::utf8proc ricci_static::z
            nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
