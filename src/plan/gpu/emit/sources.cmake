ricci_sources(group_frame.cpp groups.cpp reduction.cpp thread_values.cpp tree.cpp window.cpp)
