#include "api/shapes.hpp"

#include "api/views.hpp"
#include "campaign/whole_change.hpp"

namespace thermite::api {
namespace {

using Fields = std::vector<Field>;

template <NamedEnum Enum>
std::string any_of() {
  return join(names_of<Enum>(), "|");
}

Fields page_shape(const std::string& shape) {
  return {
      {"items", "[" + shape + "]"},
      {"next", "string?", "The cursor of the next page. Go on until it is null, even after a short page"}};
}

std::map<std::string, Fields> all_shapes() {
  std::map<std::string, Fields> all;
  all["Campaign"] = shape_of<ledger::Campaign>();
  all["CampaignDetail"] =
      shape_of<ledger::Campaign>() +
      Fields{
          {"progress", "string?", "What is being done with its champion"},
          {"has_changes", "boolean", "Whether the champion's files differ from the baseline's"},
          {"held_out_looks", "integer"},
          {"held_out_looks_left", "integer?", "At 0 the cases are worn out. Null if it has none that wear"},
          {"mode", "measure|goals|research|history?", "Null if its kit cannot be read"},
          {"has_imports", "boolean"},
          {"has_parameters", "boolean", "Whether its kit has any for the tuner"},
          {"noise", "[Noise]"},
          {"weaknesses", "[string]", "How an agent could cheat its kit. For the owner only"},
          {"holes", "[string]", "Those of `weaknesses` that were shown to work"}};
  all["Workload"] = {
      {"busy", "boolean", "Whether more will be judged even if nobody submits or mends anything"},
      {"progress", "string?", "What is being done, or waited for"}};
  all["Noise"] = {{"metric", "string"},
                  {"noise", "number?", "As a fraction of the metric"},
                  {"detectable_gain", "number?"}};
  all["Attempt"] = shape_of<ledger::Attempt>();
  all["AttemptDetail"] =
      shape_of<ledger::Attempt>() +
      Fields{{"waiting_for", "string?", "Null once it is done"},
             {"waiting_cause", any_of<WaitCause>() + "?", "The same as a code"},
             {"approved", "boolean", "By the owner. Its verdict says whether it then entered the champion"},
             {"hypothesis", "string"},
             {"session", "integer?", "Of the lane's agent that made it"},
             {"audit", "Audit?"},
             {"method", "string?"},
             {"review", "string?", "Why its win needs, or needed, the owner's review"},
             {"false_win_rate", "number?", "The most chance that a change with no gain wins by this method"},
             {"deciding_budget_seconds", "number?", "For an inconclusive one: about what would decide"},
             {"layouts", "integer?", "Of the code, that each side ran in"},
             {"layout_note", "string?", "Why they were not varied"},
             {"as_built", "[Metric]", "In the one layout that the project builds, if others were drawn"},
             {"measured_on", "string?", "The processor and the kernel"},
             {"device", "string?", "Of its machine, on which both sides ran"},
             {"isolation", "string?", "namespaces, landlock or users"},
             {"voided_blocks", "integer", "Of samples, since the device was disturbed"},
             {"use", "MachineUse?", "What its last judging took"},
             {"metrics", "[Metric]",
              "Against the champion, then against the baseline, earlier champions and bounds"},
             {"rulings", "[Ruling]", "Each answer of the judge, retries included"}};
  all["Metric"] = {{"name", "string"},
                   {"role", any_of<kit::MetricRole>()},
                   {"against", any_of<judge::Against>()},
                   {"champion", "number?"},
                   {"candidate", "number?"},
                   {"unit", "string"},
                   {"gain", "number?", "A fraction, positive when better"},
                   {"low", "number?", "The 95% interval. Null where the data give no bound"},
                   {"high", "number?"},
                   {"pairs", "integer"},
                   {"self_reported", "boolean"}};
  all["Ruling"] = shape_of<ledger::Ruling>();
  all["Withdrawal"] =
      shape_of<ledger::Attempt>() +
      Fields{{"rolled_back", "boolean"},
             {"judged_again", "[integer]", "New attempts for the wins that came after it"},
             {"dropped", "[integer]", "Wins that were undone with it, and are not judged again"}};
  all["Comparison"] = {{"attempts", "[AttemptDetail]", "Each was measured against its own champion"},
                       {"diff", "Text", "From the first one's code to the second's"}};
  all["Text"] = {{"text", "string"},
                 {"bytes", "integer", "Of the whole"},
                 {"next", "string?", "The cursor of the rest"}};
  all["Diff"] =
      all["Text"] +
      Fields{
          {"base", "string", "The commit that it is against"},
          {"files", "[string]", "All that it changes, whatever this page holds"},
          {"ancestors", "[Ancestor]", "Against the champion: the unpromoted attempts that come along"},
          {"champion", "string", "The present one, to name in a decision"},
          {"ruling", "integer", "The attempt's last, to name in a decision. 0 if it has none"},
          {"conflicts", "[string]", "Of a stale win: its files that do not merge with the present champion"}};
  all["Ancestor"] = {{"attempt", "integer"},
                     {"title", "string"},
                     {"outcome", "string", "Its verdict or, without one, its state"},
                     {"refusal", any_of<campaign::Refusal>() + "?", "What the owner did with it"},
                     {"reason", "string?"},
                     {"files", "[string]", "Those of the diff that it changed"}};
  all["Log"] = {{"name", "string"},
                {"text", "string"},
                {"bytes", "integer", "Of the whole log"},
                {"is_cause", "boolean", "It shows the failure that the reason tells of"}};
  all["Logs"] = page_shape("Log") + Fields{{"pruned", "boolean", "Retention has dropped them"}};
  all["Sample"] = {{"stage", "string"},
                   {"block", "integer"},
                   {"input", "integer", "Samples with the same one form a pair"},
                   {"side", "string"},
                   {"values", "[number]"}};
  all["SamplePage"] = page_shape("Sample") + Fields{{"columns", "[string]", "What the values are"}};
  all["Reading"] = {{"monitor", "string"}, {"seconds", "number"}, {"phase", "string"}, {"value", "number"}};
  all["Standing"] = {
      {"measured", "string?", "When a champion last ran beside the baseline. Null if none has"},
      {"wins_since", "integer", "Wins that the champion holds and these figures do not"},
      {"metrics", "[Metric]", "Here `champion` is the baseline's value, and `candidate` the champion's"},
      {"rules", "[Rule]", "The kit's metrics and monitors"}};
  all["Rule"] = {{"name", "string"},
                 {"role", any_of<kit::MetricRole>() + "|monitor"},
                 {"better", "lower|higher?"},
                 {"unit", "string"},
                 {"tolerance", "number?", "The loss allowed"},
                 {"relative", "boolean", "The tolerance is a fraction, and not in the unit"},
                 {"min", "number?"},
                 {"max", "number?"}};
  all["Climb"] = {
      {"metric", "string"},
      {"second", "string?"},
      {"verdicts", "integer", "How many the campaign has, findings aside"},
      {"first", "integer"},
      {"last", "integer"},
      {"step", "integer", "`attempts` holds one verdict in this many"},
      {"start", "number", "The champion's estimated gain before `first`"},
      {"wins", "[ClimbWin]", "Every promotion from `first` to `last`"},
      {"attempts", "[ClimbPoint]", "The other verdicts"},
      {"comparisons", "[ClimbComparison]", "The last 200 champions that were measured against the baseline"}};
  all["ClimbPoint"] = {
      {"number", "integer", "Its place among the campaign's verdicts"},
      {"attempt", "integer"},
      {"verdict", any_of<Verdict>()},
      {"gain", "number?", "Over the first champion: its own, compounded with the wins before it"},
      {"second", "number?", "The same in the second metric"}};
  all["ClimbWin"] = {
      {"number", "integer"},
      {"attempt", "integer"},
      {"undone", "boolean"},
      {"gain", "number?"},
      {"second", "number?"},
      {"low", "number?", "This win's own 95% interval. It leaves out the errors of earlier wins"},
      {"high", "number?"}};
  all["ClimbComparison"] = {{"number", "integer", "That of the champion's last win"},
                            {"gain", "number?"},
                            {"low", "number?"},
                            {"high", "number?"}};
  all["Look"] = {{"stage", "string"},
                 {"pairs", "integer"},
                 {"gain", "number?"},
                 {"low", "number?"},
                 {"high", "number?"}};
  all["KitSetup"] = {{"id", "integer"},
                     {"state", any_of<campaign::SetupState>()},
                     {"detail", "string", "What is being done, or how it ended"},
                     {"kit", "string", "Its folder, for create_campaign"},
                     {"notes", "[string]", "What was chosen, and what to look at"},
                     {"holes", "[string]", "Wrong answers that were shown to pass"},
                     {"manifest", "string", "Its kit.toml"},
                     {"lacks", "build|tests|run|inputs|harness?", "What keeps it from working"},
                     {"harness_file", "string?", "In the kit"},
                     {"harness", "string?", "That file's text"},
                     {"reach", "number?", "The share of the editable code that the inputs run"},
                     {"missed_by_inputs", "[string]", "Files of which they run nothing"},
                     {"reach_of_checks", "number?"},
                     {"missed_by_checks", "[string]"},
                     {"reach_note", "string?", "Why it is unknown"},
                     {"metrics", "[Metric]", "The baseline against itself"},
                     {"noise", "[Noise]"}};
  all["SignInLink"] = {{"url", "string", "It works once, for an hour, and not after a restart"}};
  all["SignIn"] = {{"key", "string?", "Send it as X-Thermite-Key, beside the cookie"},
                   {"expires", "string?"}};
  all["Checkout"] = {{"command", "string", "Makes the checkout in a shell"},
                     {"base", "string", "Give this when you submit"},
                     {"url", "string", "A git bundle. It needs no token for ten minutes"}};
  all["Branch"] = {{"branch", "string"}, {"commit", "string"}};
  all["Event"] = shape_of<ledger::Event>();
  all["Model"] = shape_of<ledger::Model>();
  all["Serving"] = {{"state", join(names_of<ServingState>(), "|"),
                     "`waiting` is for its devices, and `unloaded` has left its GPUs until the next request"},
                    {"devices", "string?"},
                    {"has_devices", "boolean", "It is their turn to serve it, and not the judge's"},
                    {"processor", "string?"},
                    {"memory_bytes", "integer?", "Of its GPUs, or else of the machine"},
                    {"conversations", "integer?", "As many as fit"},
                    {"has_tools", "boolean?", "Its chat template shows it a request's tools"},
                    {"prefill_tps", "number?", "Tokens of prompts in a second of its latest work"},
                    {"decode_tps", "number?", "The same for all replies together"},
                    {"running", "integer", "Requests"},
                    {"queued", "integer"},
                    {"restarts", "integer", "Since the daemon started"},
                    {"trouble", "string?", "Why its process last ended"}};
  all["Lane"] = shape_of<ledger::Lane>();
  all["Usage"] = shape_of<ledger::Usage>();
  all["Session"] = shape_of<ledger::Session>();
  all["Entry"] = {{"time", "string"}, {"kind", "brief|said|call|result|output|note"}, {"text", "string"}};
  all["Transcript"] =
      page_shape("Entry") + Fields{{"end", "string", "The cursor of what is yet to be written"},
                                   {"is_live", "boolean"},
                                   {"pruned", "boolean", "Retention has dropped it"}};
  all["Share"] = shape_of<ledger::Spending>();
  all["Spending"] =
      page_shape("Share") + Fields{{"total", "Usage"}, {"cached_share", "number?", "Of all input"}};
  all["Idea"] = shape_of<ledger::Idea>();
  all["Instruction"] = shape_of<ledger::Instruction>();
  all["Audit"] = shape_of<ledger::Audit>();
  all["KitFile"] = {{"path", "string"}, {"text", "string"}};
  all["Knowledge"] = shape_of<ledger::Knowledge>();
  all["Import"] = {{"campaign", "integer?", "Null if the log has no runs"},
                   {"attempts", "integer", "Runs in the log"},
                   {"kept", "integer"},
                   {"discarded", "integer"},
                   {"failed", "integer", "They crashed, or failed their checks"},
                   {"skipped", "integer", "Lines that could not be read"},
                   {"added", "integer", "Runs that the campaign did not have"},
                   {"updated", "integer", "Runs from before that got their metric"},
                   {"warnings", "[string]"}};
  all["ImportedRun"] = shape_of<ledger::ImportedRun>();
  all["KeepAudit"] = {{"keeps", "integer"},
                      {"baseline", "integer", "They claim no gain"},
                      {"real", "integer"},
                      {"not_real", "integer"},
                      {"unproven", "integer", "The budget could not tell"},
                      {"unjudged", "integer", "The commit is gone, or does not build"},
                      {"queued", "integer"}};
  all["Goal"] = {{"name", "string"},
                 {"state", any_of<judge::GoalState>() + "?", "Null if it was not run"},
                 {"held_out", "boolean"},
                 {"needs", "[string]"},
                 {"about", "string"},
                 {"detail", "string?", "Why it is not met"},
                 {"before", any_of<judge::GoalState>() + "?",
                  "With `attempt`: its state in the champion that the attempt met"}};
  all["Claim"] = shape_of<ledger::Claim>();
  all["Question"] = shape_of<ledger::Question>();
  all["Token"] = shape_of<ledger::Token>();
  all["NewToken"] = Fields{{"token", "string", "Shown only this once"}} + shape_of<ledger::Token>();
  all["Machine"] = shape_of(
      ledger::Machine().fields(),
      {{"state", "active|draining|drained|removing|removed"},
       {"max_rigs", "integer?"},
       {"idle_seconds", "integer?"},
       {"dollars_per_hour", "number?"},
       {"dollars_per_kwh", "number?"},
       {"rent_dollars", "number?", "Of its jobs, and of the idle time of rigs that the daemon started"},
       {"revision", "string?", "Changes with its settings"},
       {"devices", "[string]", "Those at hand, or else those last seen"},
       {"trouble", "string?"},
       {"url", "string?"},
       {"settings", "object?", "With which it was added. For the owner only"},
       {"use", "MachineUse?", "By all campaigns"},
       {"rigs", "[Rig]"}});
  all["Rig"] = {{"name", "string"},       {"state", "starting|online|lost"},
                {"host", "string?"},      {"detail", "string?", "From its launcher"},
                {"isolation", "string?"}, {"devices", "[Device]"}};
  all["Device"] = {{"name", "string"},
                   {"model", "string"},
                   {"cpus", "string"},
                   {"memory_bytes", "integer?", "Of a GPU"},
                   {"campaign", "integer?", "That has it now"},
                   {"attempt", "integer?"},
                   {"activity", "string?"},
                   {"trouble", "string?"},
                   {"watts", "number?"},
                   {"watts_source", "meter|last_job|estimate?",
                    "A meter now, the last job's mean, or an estimate of that mean"},
                   {"noise", "[DeviceNoise]", "Only from get_machine"}};
  all["DeviceNoise"] = {{"campaign", "integer"},
                        {"noise", "number", "Between two runs of the champion, as a fraction of their time"},
                        {"run_seconds", "number"}};
  all["MachineUse"] = shape_of<ledger::MachineUse>();
  all["WaitingWork"] = {{"campaign", "integer"},
                        {"name", "string"},
                        {"jobs", "integer"},
                        {"needs", "string"},
                        {"machines", "[string]", "That could take them"}};
  all["RigOrders"] = {{"orders", "string"}};
  all["RigReceipt"] = {{"whole", "boolean"}};
  all["Health"] = {{"status", "string", "ok, or disk_low while work is paused for lack of space"}};
  all["Kernels"] = {{"kernels", "[Kernel]"}, {"devices", "[KernelDevice]"}};
  all["Kernel"] = {
      {"name", "string"}, {"bound", "number", "On the relative RMS error"}, {"summary", "string"}};
  all["KernelDevice"] = {{"id", "string"}, {"memory_bytes", "integer"}, {"description", "string"}};
  all["KernelJob"] = shape_of<ledger::KernelJob>();
  all["KernelCheck"] = {{"kernel", "string"},
                        {"passed", "boolean"},
                        {"error", "number?", "Null for a NaN or a stray write"},
                        {"bound", "number"},
                        {"worst_case", "string"}};
  all["KernelTiming"] = {{"kernel", "string"},
                         {"seconds", "number"},
                         {"bytes_per_second", "number"},
                         {"bandwidth", "number", "Bytes a second of plain reading, in the same run"},
                         {"flops", "number"},
                         {"shape", "string"}};
  all["Trouble"] = {{"concerns", any_of<Concern>()}, {"text", "string"}};
  all["Status"] = {{"version", "string"},
                   {"trouble", "string?"},
                   {"troubles", "[Trouble]", "The same, each with a code"},
                   {"uptime_seconds", "number"},
                   {"disk_free_bytes", "integer"},
                   {"data", "string?", "The data folder. For the owner only"},
                   {"last_event", "integer"},
                   {"name", "string", "This token's"},
                   {"role", "string"},
                   {"campaign", "integer?"}};
  all["Folder"] = {{"path", "string"}};
  all["Verification"] = {{"whole", "boolean"}, {"problems", "[string]"}};
  all["Problem"] = {{"type", "string"}, {"title", "string"}, {"status", "integer"}, {"detail", "string"}};
  // An operation that returns "XPage" needs only the shape X.
  for (const Operation& operation : operations()) {
    all.insert(operation.own_shapes.begin(), operation.own_shapes.end());
    const std::string& name = operation.returns;
    if (name.ends_with("Page")) all.try_emplace(name, page_shape(name.substr(0, name.size() - 4)));
  }
  return all;
}

}  // namespace

const std::map<std::string, std::vector<Field>>& shapes() {
  static const std::map<std::string, Fields> all = all_shapes();
  return all;
}

}  // namespace thermite::api
