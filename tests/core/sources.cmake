ricci_internal_test(core_test SOURCES layout_test.cpp number_test.cpp pool_test.cpp USES core runtime)
