#pragma once

#include <stop_token>

#include "cli/options.hpp"

namespace thermite::cli {

// Each may also throw: BadInput, Cancelled, or any other exception for a failure.
ExitCode judge_patch(const Options& options, const std::stop_token& stop);
ExitCode examine_machine(const Options& options, const std::stop_token& stop);
ExitCode show_demo(const Options& options, const std::stop_token& stop);
ExitCode print_manual(const Options& options, const std::stop_token& stop);
ExitCode complete_line(const Options& options, const std::stop_token& stop);
ExitCode copy_example_kit(const Options& options, const std::stop_token& stop);
ExitCode init_kit(const Options& options, const std::stop_token& stop);
ExitCode check_kit(const Options& options, const std::stop_token& stop);
ExitCode run_campaigns(const Options& options, const std::stop_token& stop);
ExitCode show_history(const Options& options, const std::stop_token& stop);
ExitCode reproduce(const Options& options, const std::stop_token& stop);
ExitCode import_history(const Options& options, const std::stop_token& stop);
ExitCode verify_data(const Options& options, const std::stop_token& stop);
ExitCode infer(const Options& options, const std::stop_token& stop);
ExitCode show_kernels(const Options& options, const std::stop_token& stop);
ExitCode verify_kernels(const Options& options, const std::stop_token& stop);
ExitCode time_kernels(const Options& options, const std::stop_token& stop);
ExitCode compare_models(const Options& options, const std::stop_token& stop);

ExitCode serve(const Options& options, const std::stop_token& stop);
ExitCode back_up_data(const Options& options, const std::stop_token& stop);
ExitCode restore_data(const Options& options, const std::stop_token& stop);
ExitCode be_a_rig(const Options& options, const std::stop_token& stop);
ExitCode be_the_agent(const Options& options, const std::stop_token& stop);

// These are clients of a daemon.
ExitCode research(const Options& options, const std::stop_token& stop);
ExitCode follow_lane(const Options& options, const std::stop_token& stop);
ExitCode use_operation(const Options& options, const std::stop_token& stop);
ExitCode submit(const Options& options, const std::stop_token& stop);
ExitCode check_out(const Options& options, const std::stop_token& stop);
ExitCode watch(const Options& options, const std::stop_token& stop);
ExitCode relay_mcp(const Options& options, const std::stop_token& stop);

}  // namespace thermite::cli
