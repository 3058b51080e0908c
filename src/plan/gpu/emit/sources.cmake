ricci_sources(children.cpp group_frame.cpp groups.cpp matrix_terms.cpp placement.cpp reduction.cpp
              running_rows.cpp steps.cpp thread_values.cpp tree.cpp window.cpp)
