ricci_sources(attention.cpp init.cpp layers.cpp loading.cpp module.cpp norms.cpp recurrent.cpp
              spatial.cpp)
