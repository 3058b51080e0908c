# The `ricci` command.

find_package(CLI11 2.1 REQUIRED)

add_executable(
  ricci_cli bench/bench.cpp bench/rows.cpp check/check.cpp check/probes.cpp
  check/trial.cpp devices.cpp difference.cpp gradients.cpp inputs.cpp machines/rbm.cpp
  machines/sheet.cpp main.cpp outputs.cpp request.cpp
  samples.cpp)
target_include_directories(ricci_cli PRIVATE .)
target_link_libraries(ricci_cli PRIVATE ricci CLI11::CLI11 ricci_bench_table)
target_compile_definitions(ricci_cli PRIVATE RICCI_VERSION="${PROJECT_VERSION}")
set_target_properties(ricci_cli PROPERTIES OUTPUT_NAME ricci)
# Its time is spent in the library.
target_compile_options(ricci_cli PRIVATE $<$<CONFIG:Release>:-O1>)
# Optimising CLI11 and the tables takes longer than all the rest, and each is used once.
set_source_files_properties(request.cpp bench/rows.cpp check/probes.cpp
                            PROPERTIES COMPILE_OPTIONS -O0)

if(NOT SKBUILD)
  # It finds the library in an installed tree wherever that is moved, or beside itself.
  file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(ricci_cli PROPERTIES INSTALL_RPATH
                                             "${RICCI_ORIGIN}/${to_library};${RICCI_ORIGIN}")
  install(TARGETS ricci_cli)
endif()
