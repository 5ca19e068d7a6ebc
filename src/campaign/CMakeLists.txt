thermite_library(campaign
  SOURCES activity.cpp answers.cpp attempt_rules.cpp backup.cpp carries.cpp claims.cpp climb.cpp combining.cpp
          credit.cpp data_folder.cpp device_table.cpp disk.cpp dispatcher.cpp effects.cpp fair_share.cpp fleet.cpp follow.cpp
          history.cpp holds.cpp inspection.cpp keep_audit.cpp kit_setups.cpp lending.cpp limits.cpp machines.cpp
          opened_for.cpp pool.cpp profiles.cpp project_version.cpp projects.cpp proposal.cpp refused_changes.cpp scheduler.cpp standing.cpp steering.cpp
          weighing.cpp whole_change.cpp win_states.cpp worth.cpp worth_report.cpp
  USES ledger quotes rig setup
  LINKS Threads::Threads)
