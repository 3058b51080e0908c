ricci_sources(adjoints.cpp definitions.cpp differentiate.cpp edges.cpp gather.cpp normal_form.cpp
              parts.cpp reducers.cpp siblings.cpp slopes.cpp)
