# Other instruction sets give other tiles, and tiny caches make small cases block and pack.
set(targets RICCI_CPU=avx2 RICCI_CPU=sse RICCI_TINY_CACHES=1)
ricci_test(
  cases_test ../api/harness.cpp cases_test.cpp examples.cpp gradients.cpp memory.cpp reducers_test.cpp
  skipping_test.cpp subscripts_test.cpp types_test.cpp ENVIRONMENT ${targets})
ricci_test(
  property_test property_test.cpp gradients.cpp memory.cpp random/case.cpp random/derivatives.cpp
  random/draft.cpp
  random/expressions.cpp random/families.cpp random/fusions.cpp random/irregular.cpp random/orders.cpp random/shared.cpp
  random/statement.cpp random/subscripts.cpp
  random/term.cpp ENVIRONMENT ${targets})
