ricci_test(ops_test ../api/harness.cpp constructors_test.cpp elementwise_test.cpp join_test.cpp
           products_test.cpp reductions_test.cpp)
ricci_test(rows_test ../api/harness.cpp long_rows_test.cpp scans_test.cpp
           ENVIRONMENT RICCI_TINY_CACHES=1,RICCI_TEST_DEVICES=cpu
                       RICCI_TINY_CACHES=1,RICCI_CPU=sse,RICCI_TEST_DEVICES=cpu)
