ricci_test(rbm_test ../api/harness.cpp rbm_test.cpp)
