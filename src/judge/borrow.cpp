#include "judge/borrow.hpp"

#include "judge/builder.hpp"
#include "judge/monitors.hpp"

namespace thermite::judge {
namespace {

constexpr const char* kLogName = "the command";

}  // namespace

void run_borrowed_command(Session& session) {
  const kit::Step& command = session.job().command;
  if (!command) throw BadInput("there is no command to run");
  const double timeout_seconds =
      command.timeout_seconds > 0 ? command.timeout_seconds : session.kit().limits.timeout_seconds;
  Judgement& evidence = session.evidence();
  Build build(session, session.job().candidate, session.scratch() / "candidate", "the");
  sandbox::Result result;
  while_monitored(session, build.checkout(), [&] {
    // The command may change any file anyway.
    build.compile(nullptr);
    session.report(Phase::measuring, kLogName);
    session.await_calm();
    result = sandbox::Box(session.build_spec(build.checkout()), session.stop_token())
                 .run({command.run, timeout_seconds});
    session.note(kLogName, result);
    if (result.log.empty()) evidence.logs.push_back({kLogName});
  });
  evidence.verdict = Verdict::finding;
  evidence.reason = fmt::format("{} {}", kLogName, result.what_happened);
  if (const std::string trouble = session.disturbance(); !trouble.empty())
    evidence.reason += fmt::format("; do not trust its timings, since {}", trouble);
}

}  // namespace thermite::judge
