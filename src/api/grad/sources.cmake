ricci_sources(calls.cpp custom.cpp explain.cpp recomputation.cpp saved.cpp tape.cpp trace.cpp
              transforms.cpp views.cpp)
