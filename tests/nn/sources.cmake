ricci_test(nn_test ../api/harness.cpp attention_test.cpp convolution_test.cpp losses_test.cpp
           norms_test.cpp pooling_test.cpp recurrent_test.cpp resizing_test.cpp)
