ricci_test(train_test ../api/harness.cpp train_test.cpp)
