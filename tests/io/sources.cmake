ricci_test(io_test files_test.cpp list_test.cpp)
