ricci_sources(adaptive_pools.cpp convolution.cpp filters.cpp interpolate.cpp max_pool.cpp patches.cpp
              phases.cpp planes.cpp rearrange.cpp resample.cpp script.cpp sum_pools.cpp windows.cpp)
