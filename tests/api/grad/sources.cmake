ricci_test(grad_test ../harness.cpp transforms_test.cpp views_test.cpp writes_test.cpp)
