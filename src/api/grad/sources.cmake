ricci_sources(calls.cpp custom.cpp explain.cpp recomputation.cpp saved.cpp tape.cpp trace.cpp
              transforms.cpp view_writes.cpp views.cpp)
