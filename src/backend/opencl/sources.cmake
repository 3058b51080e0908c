ricci_sources(api.cpp device.cpp discover.cpp foreign.cpp queue.cpp)
