ricci_sources(drop_unused.cpp edit.cpp reverse_axes.cpp rewrite.cpp walk.cpp)
