ricci_sources(dot.cpp arithmetic.cpp casts.cpp error_function.cpp exponential.cpp floats.cpp logarithm.cpp
              operations.cpp philox.cpp power.cpp signs.cpp trigonometry.cpp)
