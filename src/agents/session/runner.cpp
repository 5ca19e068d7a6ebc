#include <algorithm>

#include "agents/lanes/duties.hpp"
#include "agents/lanes/instructions.hpp"
#include "agents/session/checkout.hpp"
#include "agents/session/context.hpp"
#include "agents/session/endpoint.hpp"
#include "agents/session/kit_draft.hpp"
#include "agents/session/loan_tools.hpp"
#include "agents/session/output.hpp"
#include "agents/session/runtimes.hpp"
#include "base/text.hpp"
#include "base/tree.hpp"
#include "sandbox/box.hpp"

namespace thermite::agents {
namespace {

// The lane scheduler keeps time, and leaves out what a provider makes it wait.
constexpr double kNoTimeout = 1e9;
constexpr std::size_t kMostNoteBytes = 64 * kKiB;

void add_clause(std::string& text, const std::string& clause) { text += (text.empty() ? "" : "; ") + clause; }

// One that cannot be read is reported when its model is needed.
void learn_secrets(const SessionContext& context) {
  for (const Model& model : context.query([](DataFolder& data) { return data.ledger().agents.models(); })) {
    try {
      model.key == KeySource::login ? context.secrets.add_login(read_secret_file(model.key_place, "log-in"))
                                    : context.secrets.add(read_key(context.daemon.data, model));
    } catch (const BadInput&) {
      continue;
    }
  }
}

sandbox::Spec sandbox_spec(const SessionContext& context, const Launch& launch) {
  const Order& order = context.order;
  sandbox::Spec spec = lane_spec(context);
  for (const auto& [path, content] : launch.files) write_file(context.folder / "home" / path, content, 0600);
  write_file(context.folder / "given" / "brief.md", order.brief);
  write_file(context.folder / "given" / "earlier.patch", order.earlier_patch);
  fs::create_directory(context.folder / kInputsFolder);
  for (const char* name : {"home", "given", kInputsFolder}) sandbox::hand_to_sandbox(context.folder / name);
  spec.mounts.push_back({context.folder / kInputsFolder, "/thermite/inputs"});
  spec.mounts.push_back({context.folder / "home", kHome, sandbox::Mount::Access::write});
  for (const char* name : {"brief.md", "earlier.patch"})
    spec.mounts.push_back({context.folder / "given" / name, fs::path("/thermite") / name});
  std::ranges::copy(launch.program.mounts, std::back_inserter(spec.mounts));
  if (!order.lane.hosts.empty() && fs::exists("/etc/ssl/certs"))
    spec.mounts.push_back({"/etc/ssl/certs", "/etc/ssl/certs"});
  const Duty::Checkout checkout = duty_of(context.manifest(), order.lane.role).checkout;
  if (checkout == Duty::Checkout::with_draft)
    spec.mounts.push_back({prepare_draft(context), "/draft", sandbox::Mount::Access::write});
  if (checkout == Duty::Checkout::read_only) {
    *std::ranges::find(spec.mounts, "/work", &sandbox::Mount::target) = {checkout_of(context), "/candidate"};
    spec.working_folder = "/tmp";
  }
  // Of two variables with one name, programs differ in which they take.
  for (const std::string& variable : launch.environment) {
    std::erase_if(spec.environment, [&](const std::string& other) {
      return other.starts_with(variable.substr(0, variable.find('=') + 1));
    });
    spec.environment.push_back(variable);
  }
  return spec;
}

std::string describe_ending(const sandbox::Result& result, const Output::Ending& output) {
  const std::string words = one_line(output.error.empty() ? output.last_words : output.error, 400);
  if (result.ok() && output.error.empty()) return {};
  const std::string what = replace_all(replace_all(result.what_happened, "limits.memory", "max_memory_mib"),
                                       "limits.disk", "max_disk_mib");
  return fmt::format("the agent {}{}{}", result.ok() ? "gave up" : what, words.empty() ? "" : ": ", words);
}

void run_in_sandbox(const SessionContext& context, const Launch& launch, sandbox::Spec spec, Report& report) {
  // Its handlers stop when the agent ends, too.
  std::stop_source closing;
  const std::stop_callback forward(context.stop, [&] { closing.request_stop(); });
  SessionContext inside = context;
  inside.stop = closing.get_token();

  Output output(context);
  const Fd brief = sealed_memory_file(context.order.brief);
  sandbox::Box box(std::move(spec), context.stop);
  const AgentEndpoint endpoint(inside, box.open_endpoint());
  const std::shared_ptr<void> close(nullptr, [&](void*) { closing.request_stop(); });
  if (context.order.is_command()) {
    context.daemon.with_data(
        [&](DataFolder& data) { mark_delivered(data, context.order.instructions, context.id()); });
  }
  const sandbox::Result result =
      box.run({launch.program.command, kNoTimeout, {}, brief.get(), output.fd(), output.fd()});
  const Output::Ending ending = output.finish();
  report.failure = describe_ending(result, ending);
  report.remark = one_line(ending.last_words, 400);
  if (!endpoint.were_tools_reached() && !context.order.is_command())
    add_clause(report.failure.empty() ? report.remark : report.failure,
               "it never connected to Thermite's MCP server, so it had none of its tools");
  if (const std::string fault = endpoint.gateway().last_fault(); !fault.empty())
    context.end(SessionOutcome::interrupted, fault);
}

void add_work(const SessionContext& context, Report& report) {
  const Session session = context.stored_session();
  const bool keeps_edits = duty_of(context.manifest(), session.role).checkout == Duty::Checkout::edits_kept;
  if (!keeps_edits || session.attempt || !has_checkout(context)) return;
  const std::string message =
      decode_text(read_beneath(context.folder / "home", "message", kMostNoteBytes).value_or(""));
  std::string_view rest = trim(message);
  const std::string title(rest.empty() ? session.task : take_line(rest));
  try {
    const Changes changes = capture_changes(context, {"", title, std::string(rest)});
    report.work = changes.work;
    if (!changes.left_out.empty())
      report.remark = "these new files do not count: " + one_line(join(changes.left_out, ", "));
  } catch (const Error& failure) {
    add_clause(report.failure, fmt::format("its new files cannot be kept: {}", failure.what()));
    report.work = capture_changes(context, {"", title}, false).work;
  }
}

void guarded(Report& report, const std::function<void()>& step) try {
  step();
} catch (const std::exception& failure) {
  add_clause(report.failure, failure.what());
}

}  // namespace

Report run_agent(const SessionContext& context, const std::function<fs::path()>& own_program) {
  const Order& order = context.order;
  if (order.work) {
    context.transcript.add(EntryKind::said, order.work->title);
    return {.work = order.work};
  }
  Report report;
  guarded(report, [&] {
    learn_secrets(context);
    context.transcript.add(EntryKind::brief, order.brief);
    const Launch launch = plan_launch(order, own_program);
    {
      const std::shared_ptr<void> busy = context.liveness.while_busy();
      prepare_checkout(context);
    }
    run_in_sandbox(context, launch, sandbox_spec(context, launch), report);
  });
  guarded(report, [&] { add_work(context, report); });
  return report;
}

Report salvage_edits(const SessionContext& context) {
  Report report;
  learn_secrets(context);
  guarded(report, [&] { add_work(context, report); });
  return report;
}

}  // namespace thermite::agents
