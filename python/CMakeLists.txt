# The package `ricci`. A development build leaves it importable in python/ of the build folder.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(
  COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT
  OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 2.15 CONFIG REQUIRED)

nanobind_add_module(
  ricci_python STABLE_ABI NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE
  src/array_ops.cpp
  src/arrays.cpp
  src/buffer.cpp
  src/constructors.cpp
  src/convert.cpp
  src/device.cpp
  src/dlpack.cpp
  src/errors.cpp
  src/foreign.cpp
  src/formula.cpp
  src/function.cpp
  src/grad.cpp
  src/hosts/hosts.cpp
  src/hosts/small_torch_calls.cpp
  src/hosts/step.cpp
  src/hosts/xla.cpp
  src/io.cpp
  src/linalg.cpp
  src/module.cpp
  src/functional/activations.cpp
  src/functional/audio.cpp
  src/functional/functional.cpp
  src/functional/layers.cpp
  src/functional/losses.cpp
  src/functional/norms.cpp
  src/functional/spatial.cpp
  src/operators.cpp
  src/ops.cpp
  src/profiler.cpp
  src/random.cpp
  src/scans.cpp
  src/tensor.cpp
  src/train/layers.cpp
  src/train/modules.cpp
  src/train/optim.cpp
  src/train/rbm.cpp
  src/train/train.cpp
  src/transforms.cpp
  src/trees.cpp
  src/type_facts.cpp
  src/views.cpp)
target_link_libraries(ricci_python PRIVATE ricci)
target_include_directories(ricci_python PRIVATE src)
target_precompile_headers(ricci_python PRIVATE <nanobind/nanobind.h> <algorithm> <functional> <map>
                          <memory> <optional> <span> <string> <variant> <vector>)
target_compile_definitions(ricci_python PRIVATE RICCI_VERSION="${PROJECT_VERSION}")
if(NOT APPLE)
  # A RUNPATH would hide the interpreter's own RPATH. Under conda the system's older libstdc++ would
  # then be loaded, and a later `import torch` would fail.
  target_link_options(ricci_python PRIVATE LINKER:--disable-new-dtags)
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/ricci)
set_target_properties(ricci_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})

if(NOT SKBUILD)
  set(root ${CMAKE_CURRENT_SOURCE_DIR}/ricci)
  file(GLOB_RECURSE names RELATIVE ${root} CONFIGURE_DEPENDS ricci/*.py ricci/*.pyi ricci/py.typed)
  foreach(name IN LISTS names)
    cmake_path(GET name PARENT_PATH folder)
    file(MAKE_DIRECTORY ${package}/${folder})
    file(CREATE_LINK ${root}/${name} ${package}/${name} SYMBOLIC)
  endforeach()
  # By this, PyTorch finds the backend as it does in an installed package.
  set(metadata ${package}-${PROJECT_VERSION}.dist-info)
  file(WRITE ${metadata}/METADATA "Name: ricci\nVersion: ${PROJECT_VERSION}\n")
  file(WRITE ${metadata}/entry_points.txt "[torch_dynamo_backends]\nricci = ricci.torch:backend\n")
  return()
endif()

# A wheel carries the command, and the library with its headers, inside the package.
add_subdirectory(${PROJECT_SOURCE_DIR}/cli cli)
set_target_properties(ricci_python PROPERTIES INSTALL_RPATH ${RICCI_ORIGIN}/lib)
set_target_properties(ricci_cli PROPERTIES INSTALL_RPATH ${RICCI_ORIGIN}/../lib)
install(TARGETS ricci_python LIBRARY DESTINATION ricci COMPONENT python)
install(TARGETS ricci_cli RUNTIME DESTINATION ricci/bin COMPONENT python)
