thermite_library(judge
  SOURCES builder.cpp candidate.cpp case_figures.cpp commits.cpp comparisons.cpp conclusion.cpp device.cpp
          disturbed_failures.cpp energy.cpp examiner.cpp for_agents.cpp goal_checks.cpp goal_list.cpp gpu_watch.cpp
          growth.cpp held_out.cpp includes.cpp increment.cpp inputs.cpp job_context.cpp judge.cpp judgement.cpp judgement_json.cpp
          kit_check.cpp layout_probe.cpp layouts.cpp lent_gpus.cpp measured.cpp monitors.cpp pace.cpp project.cpp
          public_inputs.cpp recorded_links.cpp review.cpp runner.cpp same_files.cpp sampler.cpp source_files.cpp spare.cpp
          survey.cpp toolchain_mounts.cpp trial.cpp variety.cpp wrong_answers.cpp profile/profile.cpp
          profile/profiling.cpp profile/samples.cpp reach/coverage.cpp reach/reach.cpp
  USES hardware kit repo sandbox stats
  LINKS nlohmann_json::nlohmann_json Threads::Threads)
thermite_embed(thermite_judge worker_harness ${PROJECT_SOURCE_DIR}/include/thermite/worker.h)
thermite_embed(thermite_judge layout_tool ${PROJECT_BINARY_DIR}/src/layout/thermite_layout_tool thermite_layout_tool)
thermite_embed(thermite_judge coverage_sh ${CMAKE_CURRENT_SOURCE_DIR}/reach/tools/coverage.sh)
thermite_embed(thermite_judge coverage_py ${CMAKE_CURRENT_SOURCE_DIR}/reach/tools/sitecustomize.py)
thermite_embed(thermite_judge coverage_js ${CMAKE_CURRENT_SOURCE_DIR}/reach/tools/lines.cjs)
thermite_embed(thermite_judge coverage_java ${CMAKE_CURRENT_SOURCE_DIR}/reach/tools/Lines.java)
thermite_embed(thermite_judge wrappers_sh ${CMAKE_CURRENT_SOURCE_DIR}/wrappers.sh)
thermite_embed(thermite_judge profile_sh ${CMAKE_CURRENT_SOURCE_DIR}/profile/tools/profile.sh)
thermite_embed(thermite_judge profile_awk ${CMAKE_CURRENT_SOURCE_DIR}/profile/tools/addresses.awk)
thermite_embed(thermite_judge profile_c ${CMAKE_CURRENT_SOURCE_DIR}/profile/tools/sampler.c)
thermite_embed(thermite_judge profile_py ${CMAKE_CURRENT_SOURCE_DIR}/profile/tools/sitecustomize.py)
thermite_embed(thermite_judge profile_js ${CMAKE_CURRENT_SOURCE_DIR}/profile/tools/sampler.cjs)
thermite_embed(thermite_judge profile_go ${CMAKE_CURRENT_SOURCE_DIR}/profile/tools/go.sh)
thermite_embed(thermite_judge profile_jfc ${CMAKE_CURRENT_SOURCE_DIR}/profile/tools/samples.jfc)
thermite_embed(thermite_judge profile_java ${CMAKE_CURRENT_SOURCE_DIR}/profile/tools/Stacks.java)
thermite_embed(thermite_judge profile_exits ${CMAKE_CURRENT_SOURCE_DIR}/profile/tools/exits.py)
