ricci_internal_test(notation_test SOURCES parse_test.cpp USES notation)
