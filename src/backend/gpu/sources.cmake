ricci_sources(device.cpp dialect.cpp expression.cpp library.cpp source.cpp survey.cpp words.cpp)
