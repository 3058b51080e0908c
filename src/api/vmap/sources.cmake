ricci_sources(hidden_axes.cpp vmap.cpp)
