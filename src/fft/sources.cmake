ricci_sources(butterfly.cpp one_axis.cpp passes.cpp tables.cpp transforms.cpp)
