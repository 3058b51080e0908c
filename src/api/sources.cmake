ricci_sources(borrow.cpp copy.cpp device.cpp op_formula.cpp print.cpp tensor.cpp transfer.cpp)
