ricci_sources(choices.cpp continuous.cpp integers.cpp keys.cpp sampler.cpp)
