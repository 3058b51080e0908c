ricci_test(api_test harness.cpp borrow_test.cpp concurrency_test.cpp copies_test.cpp faults_test.cpp
           memory_test.cpp print_test.cpp views_test.cpp)
