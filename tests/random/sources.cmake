ricci_test(random_test ../api/harness.cpp draws_test.cpp keys_test.cpp ENVIRONMENT RICCI_TINY_CACHES=1,RICCI_CPU=sse)
