ricci_test(rbm_test ../api/harness.cpp rbm_test.cpp)
ricci_test(rbm_c_test c_test.cpp)
