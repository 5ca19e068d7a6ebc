#include <fcntl.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/process.hpp"
#include "judge/device.hpp"
#include "stand_in_machine.hpp"

namespace thermite::test {
namespace {

using judge::Purpose;
using Gpus = StandInMachine;
using Borrowing = StandInMachine;

constexpr std::string_view kMixed =
    "gpu GPU-aaaa Tesla P100\n"
    "gpu GPU-bb11 NVIDIA A100\nmemory 40960\nminor 5\n"
    "gpu GPU-bb22 NVIDIA A100\nmemory 81920\nminor 6\n";
constexpr const char* kLookAround =
    "echo $(find /dev | grep -e nvidia -e kfd -e renderD | sort) $CUDA_VISIBLE_DEVICES/$ROCR_VISIBLE_DEVICES";

std::string found() {
  std::vector<std::string> each;
  for (const hardware::Gpu& gpu : hardware::find_gpus()) each.push_back(gpu.name + "=" + gpu.id);
  return join(each, " ");
}

std::string log_named(const judge::Judgement& judgement, std::string_view name) {
  const auto log = std::ranges::find(judgement.logs, name, &judge::Log::name);
  return log == judgement.logs.end() ? "(no such log)" : std::string(trim(log->text));
}

TEST_F(Gpus, BothVendorsAreFoundAndSuitByModelAndMemory) {
  EXPECT_EQ(found(), "");
  have_nvidia(kOneGpu);
  have_amd(1, "00c0ffee00c0ffee");
  have_amd(2, "");
  ASSERT_EQ(found(), "gpu0=GPU-aaaa gpu1=GPU-00c0ffee00c0ffee gpu2=0000:c2:00.0");
  const std::vector<hardware::Gpu> gpus = hardware::find_gpus();
  EXPECT_EQ(gpus[1].model, "Instinct MI210 gfx90a");
  EXPECT_EQ(gpus[1].memory_bytes, 64 * kGiB);
  EXPECT_EQ(gpus[2].model, "AMD gfx90a");
  EXPECT_TRUE(hardware::suits(gpus[0], {.gpu_model = "tESLA p100", .gpu_memory_bytes = 16 * kGiB}));
  EXPECT_FALSE(hardware::suits(gpus[0], {.gpu_model = "A100"}));
  EXPECT_FALSE(hardware::suits(gpus[0], {.gpu_memory_bytes = 16 * kGiB + 1}));
}

TEST_F(Gpus, OnlyThoseThatTheSchedulerMadeVisibleAreFound) {
  have_nvidia(kMixed);
  for (const auto& [list, expected] : {std::pair{"2,0", "gpu2=GPU-bb22 gpu0=GPU-aaaa"},
                                       {"GPU-bb11", "gpu1=GPU-bb11"},
                                       {"GPU-a, 0", "gpu0=GPU-aaaa"},
                                       {"0,-1,1", "gpu0=GPU-aaaa"},
                                       {"GPU-bb", ""},
                                       {"3", ""},
                                       {"NoDevFiles", ""},
                                       {"", ""}}) {
    set("CUDA_VISIBLE_DEVICES", list);
    EXPECT_EQ(found(), expected) << list;
  }
  have_amd(1, "0000000000000001");
  have_amd(2, "0000000000000002");
  set("ROCR_VISIBLE_DEVICES", "1");
  EXPECT_EQ(found(), "gpu4=GPU-0000000000000002");
}

TEST_F(Gpus, ADeniedOneHasNoIndexButABrokenOneKeepsIts) {
  have_nvidia("gpu GPU-0 Denied\nfail 4\ngpu GPU-1 Lost\nfail 15\ngpu GPU-2 Split\nmig\ngpu GPU-3 Fine\n");
  EXPECT_EQ(found(), "gpu2=GPU-3");
  set("CUDA_VISIBLE_DEVICES", "0,1");
  EXPECT_EQ(found(), "");
  have_nvidia("");
  have_amd(1, "0000000000000001");
  have_amd(2, "0000000000000002");
  fs::remove(root() / "dev/dri/renderD128");
  set("ROCR_VISIBLE_DEVICES", "0");
  EXPECT_EQ(found(), "gpu0=GPU-0000000000000002");
}

TEST_F(Gpus, AWrongSettingIsNamed) {
  write_kit("gpus = 1");
  write_file(folder() / "patch", rewrite("src/run.sh", "cat\n", "cat -\n"));
  have_nvidia(kOneGpu);
  for (const std::string setting :
       {"THERMITE_NVML_LIBRARY=/absent.so", "THERMITE_NVML_LIBRARY=libm.so.6", "THERMITE_GPU_PATIENCE=60",
        "THERMITE_DEVICE_ROOT=absent STAND_IN_NVML=absent"}) {
    const ShellResult result = shell(
        folder(),
        fmt::format("{} {} judge --kit kit --patch patch --cache cache", setting, thermited().native()));
    EXPECT_TRUE(holds(result.output, setting.substr(0, setting.find('=')) + ": "));
  }
}

TEST_F(Gpus, AProbeTellsTroubleFromNormalWork) {
  have_nvidia(kOneGpu);
  const hardware::Gpu gpu = hardware::find_gpus().at(0);
  const auto trouble = [&](std::string_view state) {
    have_nvidia(fmt::format("{}{}\n", kOneGpu, state));
    return hardware::probe(gpu).trouble;
  };
  EXPECT_EQ(hardware::probe(gpu).watts, 100);
  EXPECT_EQ(trouble("throttle 0x107"), "");
  EXPECT_EQ(trouble("throttle 0x20"), "gpu0 is throttled by heat");
  EXPECT_EQ(trouble("throttle 0x88"), "gpu0 is throttled by its power supply");
  EXPECT_EQ(trouble("throttle 0x8"), "gpu0 is throttled by its hardware");
  EXPECT_TRUE(holds(trouble("fail 15"), "gpu0 does not answer (NVML says: GPU is lost)"));

  const Fd nothing = open_file("/dev/null", O_RDWR);
  const pid_t child = spawn("sleep", {"sleep", "60"}, {nothing.get(), nothing.get(), nothing.get()});
  std::string ours;
  for (int i = 0; i < 20; ++i) ours += fmt::format("process {}\nprocess {}\n", getpid(), child);
  EXPECT_EQ(trouble(ours), "");
  EXPECT_EQ(trouble(ours + "process 1"), "gpu0 is used by another program (process 1)");
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);

  // A job's short-lived process, or in a container any, cannot be told from another's until the job is done.
  const std::string gone = fmt::format("process {}", child);
  EXPECT_NE(trouble(gone), "");
  const judge::DeviceLease lease({}, {}, {gpu});
  EXPECT_EQ(trouble(gone), "");
  EXPECT_NE(trouble("process 1"), "");
  be_in_a_container();
  EXPECT_EQ(trouble("process 1"), "");
}

TEST_F(Gpus, AnAmdProbeReadsPowerHeatAndQueues) {
  const fs::path card = have_amd(1, "0000000000000001");
  const hardware::Gpu gpu = hardware::find_gpus().at(0);
  const fs::path queue = root() / "sys/class/kfd/kfd/proc/1/queues/0/gpuid";
  write_file(queue, "50002");
  EXPECT_EQ(hardware::probe(gpu).watts, 42);
  EXPECT_EQ(hardware::probe(gpu).trouble, "");
  write_file(card / "hwmon/hwmon3/temp2_input", "100000\n");
  EXPECT_EQ(hardware::probe(gpu).trouble, "gpu0 is throttled by heat");
  write_file(queue, "50001");
  EXPECT_TRUE(holds(hardware::probe(gpu).trouble, "another program"));
  fs::remove_all(card);
  EXPECT_TRUE(holds(hardware::probe(gpu).trouble, "does not answer"));
}

TEST_F(Gpus, EverySandboxOfAJobSeesOnlyItsOwn) {
  have_nvidia(kMixed);
  write_kit(fmt::format(R"(gpus = 1
gpu_model = "a100"
[build]
run = "{}"
[[monitor]]
name = "nodes"
run = "ls /dev/nvidia[0-9] | tr -dc 0-9"
max = 6)",
                        kLookAround));
  const std::string script = fmt::format("{} >&2; cat", kLookAround);
  const judge::Judgement judgement = judge_script(script);
  ASSERT_TRUE(is(judgement, Verdict::finding));
  for (const char* log : {"the build", "the candidate's run"})
    EXPECT_EQ(log_named(judgement, log), "/dev/nvidia-uvm /dev/nvidia5 /dev/nvidiactl GPU-bb11/");
  EXPECT_EQ(judgement.monitors.at(0).readings.at(0).value, 5);
  EXPECT_EQ(judgement.device, "gpu1");
  EXPECT_TRUE(judgement.machine.starts_with(judge::host_name() + ": NVIDIA A100 (gpu1), "))
      << judgement.machine;

  offered = {hardware::find_gpus().at(2)};
  EXPECT_TRUE(holds(log_named(judge_script(script), "the build"), "/dev/nvidia6 /dev/nvidiactl GPU-bb22/"));
  write_kit("");
  const judge::Judgement without = judge_script(script);
  EXPECT_EQ(log_named(without, "the candidate's run"), "/");
  EXPECT_EQ(without.device, "cpu" + sandbox::format_cpus(sandbox::allowed_cpus()));

  offered.clear();
  have_amd(1, "0000000000000001");
  write_kit("gpus = 1\ngpu_model = \"gfx90a\"");
  EXPECT_EQ(log_named(judge_script(script), "the candidate's run"),
            "/dev/dri/renderD128 /dev/kfd /GPU-0000000000000001");
}

TEST_F(Gpus, AKitThatNoneSuitsIsToldWhatThereIs) {
  write_kit("gpus = 2\ngpu_model = \"A100\"\ngpu_memory = \"60GiB\"");
  EXPECT_TRUE(is(judge_script("cat -"), Verdict::error, "this machine has none"));
  have_nvidia(kMixed);
  const judge::Judgement judgement = judge_script("cat -");
  EXPECT_TRUE(
      is(judgement, Verdict::error,
         "needs 2 GPUs of the model 'A100' with 60 GiB or more, and this machine has gpu0 (Tesla P100, 16 "
         "GiB), gpu1 (NVIDIA A100, 40 GiB), gpu2"));
  EXPECT_FALSE(judgement.is_device_disturbed);
}

TEST_F(Gpus, ALeaseKeepsOthersOffItsGpuAlone) {
  have_nvidia(kMixed);
  fs::create_directories(root() / "sys/bus/pci/devices/0000:01:00.0");
  const std::vector<hardware::Gpu> gpus = hardware::find_gpus();
  const judge::DeviceLease held({}, {}, {gpus[1], gpus[0]});
  EXPECT_FALSE(try_lock(root() / "sys/bus/pci/devices/0000:01:00.0", LockKind::shared));
  const auto wait_for = [](const hardware::Gpu& gpu) {
    std::stop_source stop;
    std::string told;
    const auto on_progress = [&](const judge::Progress& progress) {
      told = progress.detail;
      stop.request_stop();
    };
    message_of<Cancelled>(
        [&] { const judge::DeviceLease lease({}, {on_progress, stop.get_token()}, {gpu}); });
    return told;
  };
  EXPECT_EQ(wait_for(gpus[0]), "another Thermite job has gpu0");
  EXPECT_EQ(wait_for(gpus[1]), "another Thermite job has gpu1");
  EXPECT_EQ(wait_for(gpus[2]), "");
}

TEST_F(Borrowing, TheCommandSeesTheBuildAndTheGpuAndAnyEndingIsAFinding) {
  have_nvidia(kOneGpu);
  write_kit("gpus = 1\n[build]\nrun = \"sh -n src/run.sh && cp src/run.sh built\"");
  command = {"cat built; echo $CUDA_VISIBLE_DEVICES >&2; exit 3", 30};
  const judge::Judgement failed = judge_script("cat -", Purpose::borrow);
  EXPECT_TRUE(is(failed, Verdict::finding, "the command exited with status 3"));
  EXPECT_EQ(log_named(failed, "the command"), "cat -\nGPU-aaaa");

  command = {"sleep 60", 0.1};
  const judge::Judgement unchanged = judge_script("", Purpose::borrow);
  EXPECT_TRUE(is(unchanged, Verdict::finding, "ran past its timeout"));
  EXPECT_EQ(log_named(unchanged, "the command"), "");

  command = {"echo throttle 0x40 >> /dev/nvidiactl"};
  EXPECT_TRUE(is(judge_script("if", Purpose::borrow), Verdict::build_failed));
  EXPECT_TRUE(is(judge_script("", Purpose::borrow), Verdict::finding, "status 0; do not trust its timings"));
  EXPECT_FALSE(fs::exists(folder() / "cache/builds"));
}

// Each prints a table as the real one does. On a new card, nvprof runs the program and finds no kernel.
TEST_F(Borrowing, AProfileNamesTheKernelsByWhicheverProfilerWorks) {
  have_nvidia(kOneGpu);
  write_kit("gpus = 1\n[env]\nPATH = \"/kit/bin:/usr/bin:/bin\"",
            "timeout 2.1 sh -c 'while :; do :; done'; cat");
  const auto install = [&](const char* name, const std::string& script) {
    write_file(folder() / "kit/bin" / name, "#!/bin/sh\n" + script);
    fs::permissions(folder() / "kit/bin" / name, fs::perms{0755});
  };
  const auto hottest = [&] {
    const judge::Profile profile = judge_script("", Purpose::profile).profile.value();
    if (profile.parts.empty()) return profile.note;
    const judge::ProfilePart& part = profile.parts.front();
    return fmt::format("{} {} {:.2f}", part.profiler, part.functions.at(0).name, part.functions.at(0).self);
  };
  install("nvprof", R"sh(cat > "$6" <<END
==7== Profiling result:
"Type","Time(%)","Time","Calls","Avg","Min","Max","Name"
,%,us,,us,us,us,
"GPU activities",75.0,300.0,3,100.0,99.0,101.0,"scale<float, 4>(float*, int)"
"GPU activities",25.0,100.0,1,100.0,100.0,100.0,"[CUDA memcpy HtoD]"
"API calls",100.0,9000.0,1,9000.0,9000.0,9000.0,"cudaMalloc"
END
)sh");
  EXPECT_EQ(hottest(), "nvprof scale<float, 4>(float*, int) 0.75");
  install("nvprof", "echo '==7== Warning: not supported on this device' > \"$6\"");
  install("nsys", R"sh(cat <<END
Processing [gpu.sqlite] with [cuda_gpu_kern_sum.py]...
Time (%),Total Time (ns),Instances,Avg (ns),Med (ns),Min (ns),Max (ns),StdDev (ns),Name
60.0,600,2,300.0,300.0,299,301,1.0,"gather(const float *, int)"
40.0,400,1,400.0,400.0,400,400,0.0,reduce
END
)sh");
  EXPECT_EQ(hottest(), "nsys gather(const float *, int) 0.60");
}

TEST_F(Borrowing, TheDriversLibrariesAreFoundWhereNvmlWas) {
  have_nvidia(kOneGpu);
  write_kit("gpus = 1");
  write_file(fs::path(environment("THERMITE_NVML_LIBRARY")).parent_path() / "libcuda.so.1", "the driver\n");
  command = {"cat $LD_LIBRARY_PATH/*"};
  EXPECT_EQ(log_named(judge_script("", Purpose::borrow), "the command"), "the driver");
}

}  // namespace
}  // namespace thermite::test
