ricci_sources(devices.cpp formulas.cpp machines.cpp sequences.cpp spatial.cpp support.cpp tensors.cpp)
