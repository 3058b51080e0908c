ricci_sources(bands.cpp blocks.cpp decompositions.cpp elimination.cpp host.cpp norms.cpp products.cpp
              reflections.cpp secular.cpp solvers.cpp spectra.cpp)
target_link_libraries(ricci_linalg PRIVATE Eigen3::Eigen)
