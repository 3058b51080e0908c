ricci_test(capi_test ops_test.cpp programs_test.cpp tensors_test.cpp)
