ricci_test(nn_test ../api/harness.cpp)
