ricci_sources(edit.cpp hoist_invariants.cpp inline_statements.cpp
              lower_scatter.cpp lower_writes.cpp order_products.cpp run_checks_first.cpp
              separate_overlaps.cpp share_updates.cpp straighten_views.cpp targets.cpp)
