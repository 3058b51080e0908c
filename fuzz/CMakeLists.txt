# libFuzzer targets. run.py seeds and runs them.

add_custom_target(ricci_fuzzers)

function(ricci_fuzzer name source)
  add_executable(fuzz_${name} ${source})
  target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  add_dependencies(ricci_fuzzers fuzz_${name})
endfunction()

ricci_fuzzer(formula formula.cpp ricci_core ricci_notation ricci_ir ricci_ir_binder ricci_ir_rewrite
             ricci_internals)
ricci_fuzzer(list list.cpp ricci)

foreach(format Npy Npz Safetensors Png Idx)
  string(TOLOWER ${format} name)
  ricci_fuzzer(${name} file.cpp ricci)
  target_compile_definitions(fuzz_${name} PRIVATE RICCI_FUZZ_FORMAT=${format})
endforeach()
