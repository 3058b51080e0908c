ricci_sources(accumulator.cpp arguments.cpp bounds.cpp describe.cpp nodes.cpp widths.cpp)
