thermite_library(campaign
  SOURCES dispatcher.cpp inspection.cpp lab.cpp scheduler.cpp tuner.cpp
  USES ledger rig
  LINKS Threads::Threads)
