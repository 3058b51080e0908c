ricci_sources(cublas.cpp device.cpp driver.cpp nvrtc.cpp stream.cpp toolkit.cpp)
