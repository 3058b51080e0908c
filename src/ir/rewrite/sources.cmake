ricci_sources(cycles.cpp drop_unused.cpp edit.cpp order.cpp reverse_axes.cpp rewrite.cpp sizes.cpp walk.cpp)
