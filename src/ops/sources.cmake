ricci_sources(constructors.cpp einsum.cpp elementwise.cpp join.cpp matmul.cpp pad.cpp reductions.cpp)
