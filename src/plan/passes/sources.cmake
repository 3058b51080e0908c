ricci_sources(drop_unused.cpp edit.cpp hoist_invariants.cpp inline_statements.cpp
              lower_scatter.cpp lower_writes.cpp order_products.cpp run_checks_first.cpp
              separate_overlaps.cpp straighten_views.cpp targets.cpp)
