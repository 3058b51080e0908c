ricci_sources(number.cpp)
ricci_sources(axes.cpp dtype.cpp fork_safe_mutex.cpp interrupt.cpp layout.cpp views.cpp)
