ricci_internal_test(
  ir_test SOURCES bind_test.cpp integer_test.cpp philox_test.cpp
 ../backend/reference/functions_test.cpp
  USES core notation ir ir_binder ir_rewrite backend backend_reference)
