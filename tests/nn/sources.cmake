ricci_test(nn_test ../api/harness.cpp attention_test.cpp losses_test.cpp norms_test.cpp
           recurrent_test.cpp)
