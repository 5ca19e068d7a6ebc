thermite_library(stats
  SOURCES betting.cpp comparison.cpp sequential_test.cpp student.cpp summary.cpp
  LINKS Boost::headers)
