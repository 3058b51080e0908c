# The benchmark's rows as a string literal, for the command and for the tests that plan them.

set(table ${PROJECT_SOURCE_DIR}/bench/rows.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table})
file(READ ${table} rows)
file(CONFIGURE OUTPUT table/rows.json.inc CONTENT "R\"json(@rows@)json\"" @ONLY)
add_library(ricci_bench_table INTERFACE)
target_include_directories(ricci_bench_table INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/table)
target_link_libraries(ricci_bench_table INTERFACE nlohmann_json::nlohmann_json)
