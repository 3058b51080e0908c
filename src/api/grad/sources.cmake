ricci_sources(calls.cpp custom.cpp explain.cpp tape.cpp trace.cpp transforms.cpp views.cpp)
