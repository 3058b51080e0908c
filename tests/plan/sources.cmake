ricci_test(plan_test ../api/harness.cpp plan_test.cpp ENVIRONMENT RICCI_CPU=avx2)
