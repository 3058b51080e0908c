find_package(Eigen3 3.4 REQUIRED NO_MODULE)

ricci_test(adapt_test eigen_test.cpp mdspan_test.cpp standard_test.cpp)
target_link_libraries(adapt_test PRIVATE Eigen3::Eigen)
