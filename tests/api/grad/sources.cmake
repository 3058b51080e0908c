ricci_test(grad_test ../harness.cpp programs_test.cpp transforms_test.cpp views_test.cpp writes_test.cpp)
