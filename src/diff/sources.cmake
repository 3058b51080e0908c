ricci_sources(adjoints.cpp definitions.cpp differentiate.cpp edges.cpp gather.cpp normal_form.cpp
              norms.cpp parts.cpp pieces.cpp recurrences.cpp reducers.cpp siblings.cpp slopes.cpp)
