ricci_sources(blocks.cpp decompositions.cpp elimination.cpp host.cpp norms.cpp products.cpp
              solvers.cpp spectra.cpp)
target_link_libraries(ricci_linalg PRIVATE Eigen3::Eigen)
