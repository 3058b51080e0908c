ricci_sources(arrange.cpp built_formula.cpp check_gradients.cpp checks.cpp constructors.cpp
              einsum.cpp elementwise.cpp gamma.cpp indexing.cpp jacobians.cpp join.cpp
              linear_map.cpp loop.cpp math.cpp matmul.cpp nonzero.cpp pad.cpp pointwise.cpp progression.cpp
              ranks.cpp reductions.cpp scans.cpp sets.cpp sorts.cpp split.cpp)
