ricci_sources(drop_unused.cpp edit.cpp reverse_axes.cpp rewrite.cpp sizes.cpp walk.cpp)
