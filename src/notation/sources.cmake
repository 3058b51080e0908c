ricci_sources(contraction.cpp diagnostic.cpp expression_parser.cpp lexer.cpp parse.cpp unicode.cpp)
