ricci_test(plan_test ../api/harness.cpp plan_test.cpp ENVIRONMENT RICCI_CPU=avx2)
ricci_internal_test(
  cache_test SOURCES cache_test.cpp
  USES core notation ir ir_binder ir_rewrite diff plan plan_passes plan_nest plan_emit plan_gpu plan_rows plan_scalar plan_loop)
