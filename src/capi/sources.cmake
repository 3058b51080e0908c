ricci_sources(devices.cpp fft.cpp formulas.cpp jit.cpp machine_layers.cpp machine_training.cpp machines.cpp
              scans.cpp sequences.cpp spatial.cpp support.cpp tensors.cpp)
