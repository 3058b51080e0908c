ricci_sources(accumulator.cpp arguments.cpp bounds.cpp describe.cpp haste.cpp nodes.cpp widths.cpp)
