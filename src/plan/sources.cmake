ricci_sources(in_order.cpp plan.cpp)
