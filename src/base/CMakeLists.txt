thermite_library(base
  SOURCES clock.cpp error.cpp files.cpp glob.cpp hash.cpp log.cpp process.cpp text.cpp tree.cpp units.cpp
  LINKS OpenSSL::Crypto spdlog::spdlog)
