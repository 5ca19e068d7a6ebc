thermite_library(judge
  SOURCES audit.cpp builder.cpp device.cpp examiner.cpp growth.cpp inputs.cpp judge.cpp judgement.cpp judgement_json.cpp
          kit_init.cpp monitors.cpp project.cpp questions.cpp reasons.cpp runner.cpp sampler.cpp session.cpp trial.cpp
  USES kit repo sandbox stats
  LINKS nlohmann_json::nlohmann_json Threads::Threads)
thermite_embed(thermite_judge worker_harness ${PROJECT_SOURCE_DIR}/include/thermite/worker.h)
