ricci_test(ops_test ../api/harness.cpp constructors_test.cpp elementwise_test.cpp join_test.cpp
           products_test.cpp reductions_test.cpp)
