ricci_sources(check_gradients.cpp constructors.cpp einsum.cpp elementwise.cpp jacobians.cpp join.cpp
              loop.cpp matmul.cpp pad.cpp progression.cpp reductions.cpp scans.cpp sorts.cpp)
