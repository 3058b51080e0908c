ricci_test(diff_test ../api/harness.cpp gradients_test.cpp scatters_test.cpp ENVIRONMENT RICCI_CPU=avx2)
