ricci_sources(devices.cpp formulas.cpp jit.cpp machines.cpp scans.cpp sequences.cpp spatial.cpp
              support.cpp tensors.cpp)
