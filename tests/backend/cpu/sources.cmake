ricci_internal_test(
  codegen_test
  SOURCES access_test.cpp
          assembly_test.cpp
          device_test.cpp
          harness.cpp
          lower_test.cpp
          threads_test.cpp
          ../available_memory_test.cpp
          ../../plan/loop/builder_test.cpp
          ../../plan/loop/scalar/casts_test.cpp
          ../../plan/loop/scalar/functions_test.cpp
          ../../plan/loop/scalar/operations_test.cpp
  USES core notation ir plan_loop plan_loop_scalar backend backend_cpu backend_reference
  ENVIRONMENT RICCI_CPU=avx2 RICCI_CPU=sse)
