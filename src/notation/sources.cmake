ricci_sources(diagnostic.cpp expression_parser.cpp lexer.cpp parse.cpp unicode.cpp)
