# Tests of the weaker levels of isolation: the sandbox's and some of the judge's again, in a pod (pod.cpp).
add_library(test_pod OBJECT sandbox/pod.cpp)
target_link_libraries(test_pod PRIVATE test_support PkgConfig::libseccomp)
thermite_precompile(test_pod)
target_sources(sandbox_tests PRIVATE sandbox/pod_test.cpp)
target_link_libraries(sandbox_tests PRIVATE test_pod)
target_link_libraries(judge_tests PRIVATE test_pod)

set(sandbox_in_pod Sandbox.* InPod.*)
set(judge_in_pod Cheat.ControlAn*Win* Cheat.No05* Cheat.No11Nothing* Cheat.No14* Cheat.No15* Cheat.No19* Cheat.No22*
  Cheat.No23* Cheat.No32* Judge.AMonitorHolds* Quality.ADriver*)
foreach(level landlock users)
  foreach(folder sandbox judge)
    list(JOIN ${folder}_in_pod : filter)
    add_test(NAME Pod.${level}.${folder} COMMAND ${folder}_tests --gtest_filter=${filter})
    set_tests_properties(Pod.${level}.${folder} PROPERTIES TIMEOUT 600 RUN_SERIAL TRUE
      SKIP_REGULAR_EXPRESSION "SKIPPED: " ENVIRONMENT THERMITE_TEST_POD=${level})
  endforeach()
endforeach()
