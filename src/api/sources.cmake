ricci_sources(borrow.cpp complex_views.cpp copy.cpp device.cpp dlpack.cpp foreign.cpp keys.cpp op_formula.cpp print.cpp
              require_zero.cpp tensor.cpp transfer.cpp)
