// The kernel library's commands for whole models.

#include <unistd.h>

#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/kernel_options.hpp"
#include "cli/options.hpp"
#include "cli/terminal.hpp"

namespace thermite::cli::library {
namespace {

using kernels::Model;

constexpr std::size_t kMostTextBytes = 16 * kMiB;
constexpr std::int64_t kUsualDrafts = 3;
constexpr std::uint64_t kUsualTokens = 2048;

double per_second(std::size_t count, double seconds) {
  return seconds > 0 ? static_cast<double>(count) / seconds : 0;
}

std::string read_text(const std::string& path) { return decode_text(read_input(path, kMostTextBytes)); }

// Holds back the start of a character until its end comes.
class TextStream {
 public:
  void add(const std::string& bytes, bool is_last = false) {
    held_ += bytes;
    std::size_t whole = held_.size();
    while (!is_last && whole > 0 && (held_[whole - 1] & 0xc0) == 0x80) --whole;
    if (!is_last && whole > 0 && (held_[whole - 1] & 0x80) != 0) --whole;
    write_out(held_.substr(0, whole));
    held_.erase(0, whole);
  }

 private:
  std::string held_;
};

ExitCode infer(const KernelOptions& given) {
  const std::vector<kernels::Token> prompt =
      kernels::encode(given.model, given.text_file.empty() ? given.prompt : read_text(given.text_file));
  const auto drafts =
      static_cast<std::size_t>(given.drafts.value_or(given.other_model.empty() ? 0 : kUsualDrafts));
  const kernels::SessionOptions planned{prompt.size() + given.tokens, cache_of(given),
                                        drafts > 0 && given.other_model.empty()};
  const Devices devices(given, planned);
  std::optional<Model> model;
  std::optional<Model> drafter;
  while_showing("loading", [&] {
    if (!given.other_model.empty()) drafter.emplace(given.other_model, *devices.all().back());
    model.emplace(given.model, devices.all(), planned);
  });
  TextStream shown;
  kernels::GenerateOptions wanted{
      .tokens = given.tokens,
      .sampling = {given.temperature, static_cast<std::uint32_t>(given.top_k), given.top_p, given.seed},
      .cache = cache_of(given),
      .drafts = drafts,
      .drafter = drafter ? &*drafter : nullptr};
  if (!given.json)
    wanted.on_token = [&](kernels::Token token) { return shown.add(model->decode({&token, 1})), true; };
  const kernels::Generation made = generate(*model, prompt, wanted);
  const double prefill = per_second(made.prompt_tokens, made.prefill_seconds);
  const double decode = per_second(made.decoded, made.decode_seconds);
  if (given.json) {
    devices.print_answer({{"text", model->decode(made.tokens)},
                          {"prefill_tps", prefill},
                          {"decode_tps", decode},
                          {"prompt_tokens", made.prompt_tokens},
                          {"tokens", made.tokens.size()},
                          {"drafted", made.drafted},
                          {"accepted", made.accepted}});
    return kSuccess;
  }
  shown.add("\n", true);
  write_all(
      STDERR_FILENO,
      fmt::format(
          "{} read at {:.1f}/s, and {} written at {:.1f}/s{}, on {}\n", count_of(made.prompt_tokens, "token"),
          prefill, made.tokens.size(), decode,
          wanted.drafts == 0 ? "" : fmt::format(", with {} of {} drafts right", made.accepted, made.drafted),
          devices.description()));
  return kSuccess;
}

ExitCode tell_fit(const KernelOptions& given) {
  std::vector<std::uint64_t> sizes;
  for (const std::string_view size : split(given.device_memory, ',')) {
    const std::optional<double> bytes = parse_bytes(size);
    if (!bytes || std::isnan(*bytes) || *bytes < 1 || *bytes > 0x1p50)
      throw BadInput("--device-memory takes sizes such as 16269MiB or 16GiB,12GiB, and not {}",
                     in_quotes(size));
    sizes.push_back(static_cast<std::uint64_t>(*bytes));
  }
  const kernels::Fit found =
      kernels::fit(given.model, sizes, {given.context, cache_of(given), given.drafts.value_or(0) > 0});
  if (!given.json)
    say("It {} with a context of {}", found.fits ? "fits" : "does not fit", count_of(given.context, "token"));
  Json devices;
  for (const kernels::Fit::Part& part : found.devices) {
    devices.push_back({{"layers", part.layers}, {"bytes", part.bytes}, {"room", part.room}});
    if (!given.json)
      say("Device {}: {} in {} MiB, of the {} MiB that the driver leaves", devices.size(),
          count_of(part.layers, "layer"), (part.bytes + kMiB - 1) / kMiB, part.room / kMiB);
  }
  if (given.json) print_line(dump({{"fits", found.fits}, {"bytes", found.bytes}, {"devices", devices}}));
  return found.fits ? kSuccess : kNegative;
}

std::vector<kernels::Token> tokens_to_compare(const KernelOptions& given, const std::string& model) {
  const std::string text = read_text(given.text_file);
  if (text.empty()) throw BadInput("{} is empty", in_quotes(given.text_file));
  std::vector<kernels::Token> tokens = kernels::encode(model, text);
  tokens.resize(std::min<std::size_t>(tokens.size(), given.compared_tokens != 0
                                                         ? given.compared_tokens
                                                         : std::max(kUsualTokens, given.context)));
  return tokens;
}

ExitCode save_original(const KernelOptions& given) {
  const std::vector<kernels::Token> tokens = tokens_to_compare(given, given.other_model);
  const Devices devices(given);
  std::size_t scored = 0;
  while_showing("reading", [&] {
    scored = kernels::save_logits({given.other_model, &devices.only(), tokens, given.context, given.scored},
                                  given.logits);
  });
  const std::size_t context = kernels::saved_context(given.logits);
  if (given.json)
    devices.print_answer({{"tokens", tokens.size()}, {"context", context}, {"scored", scored}});
  else
    say("Read {} with a context of {}, and saved the logits of {}", count_of(tokens.size(), "token"), context,
        scored);
  return kSuccess;
}

Json divergence_json(const kernels::Divergence& found) {
  return {{"tokens", found.tokens}, {"mean_kl", found.mean_kl}, {"same_top", found.same_top}};
}

ExitCode compare_models(const KernelOptions& given) {
  const bool is_saved = !given.logits.empty();
  if (!is_saved && given.other_model.empty()) throw BadInput("give --original and --text, or --logits");
  const std::vector<kernels::Token> tokens =
      is_saved ? std::vector<kernels::Token>() : tokens_to_compare(given, given.model);
  const kernels::SessionOptions planned{
      is_saved ? kernels::saved_context(given.logits) : std::min(given.context, tokens.size()),
      cache_of(given)};
  const Devices devices(given, planned);
  kernels::Comparison found;
  while_showing("comparing", [&] {
    const Model model(given.model, devices.all(), planned);
    // A GPU seldom has room for a layer of the original beside the other model.
    found = is_saved ? compare_with_saved(model, given.logits, planned.cache)
                     : compare(model,
                               {given.other_model, kernels::open_device("cpu", given.threads).get(), tokens,
                                planned.context},
                               planned.cache);
  });
  Json answer = divergence_json(found.whole);
  std::vector<std::string> quarters;
  for (const kernels::Divergence& quarter : found.quarters) {
    answer["quarters"].push_back(divergence_json(quarter));
    quarters.push_back(quarter.tokens == 0 ? "none" : fmt::format("{:.3g}", quarter.mean_kl));
  }
  answer["context"] = planned.context;
  if (given.json)
    devices.print_answer(answer);
  else
    say("Over {}: mean KL divergence {:.3g}, and the same top token after {:.1f}%\nIn each quarter of the "
        "context of {}: {}",
        count_of(found.whole.tokens, "token"), found.whole.mean_kl, 100 * found.whole.same_top,
        planned.context, join(quarters, ", "));
  return kSuccess;
}

}  // namespace

Command infer_command(KernelOptions& given) {
  return {"infer", "Go on from a text with a language model",
          device_flags(given) +
              Flags{model_flag(given).required(), cache_flag(given),
                    flag("--prompt-file", given.text_file, "A file with the prompt, or - for standard input")
                        .excludes("--prompt"),
                    flag("--prompt", given.prompt, "The text to go on from. No chat template is added"),
                    count_flag("--tokens", given.tokens, "The most to write"),
                    flag("--temperature", given.temperature, "(default: 0, which is greedy)"),
                    flag("--top-k", given.top_k, "Draw only from this many of the likeliest")
                        .within(0, UINT32_MAX)
                        .needs("--temperature"),
                    flag("--top-p", given.top_p, "Draw only from the likeliest that have this share")
                        .needs("--temperature"),
                    flag("--seed", given.seed, "Of the draws (default: 1)").needs("--temperature"),
                    flag("--draft-model", given.other_model,
                         "A smaller model that guesses ahead. The text stays the same"),
                    flag("--drafts", given.drafts,
                         "Guesses for each step (default: 3 with a draft model). Without one, they come from "
                         "the model's block for multi-token prediction, or else from repeats in the text")
                        .within(0, 7)},
          action(given, infer),
          "Exits 2 for a file that is damaged, of an unknown kind or too large for the devices."};
}

Commands model_commands(KernelOptions& given) {
  const Flag model = model_flag(given).required();
  const Flag text = flag("--text", given.text_file, "A file for both to read");
  const Flag tokens = flag("--tokens", given.compared_tokens,
                           "The most to read (default: 2048, or the context if that is longer)")
                          .within(1, 1 << 22);
  const Flag context =
      count_flag("--context", given.context, "How many are read before the model starts afresh");
  return {{"fit",
           "Say whether a model and a context fit GPUs, from the file's header alone",
           {model,
            flag("--device-memory", given.device_memory, "Of each GPU, such as 16269MiB or 16GiB,12GiB")
                .required(),
            flag("--context", given.context, "The prompt and the text together, in tokens")
                .within(1, 1 << 22)
                .required(),
            cache_flag(given),
            flag("--drafts", given.drafts,
                 "As for infer. Above 0, the model's block for multi-token prediction is counted too")
                .within(0, 7),
            flag("--json", given.json, "Print the result as JSON")},
           action(given, tell_fit),
           "Exits 1 if they do not fit."},
          {"compare", "Compare a model's predictions with its original's",
           device_flags(given) +
               Flags{model, cache_flag(given),
                     flag("--original", given.other_model,
                          "The model in full precision, which runs on the CPU a layer at a time")
                         .needs("--text"),
                     text.needs("--original"), tokens.needs("--original"), context.needs("--original"),
                     flag("--logits", given.logits,
                          "What save-logits wrote, in place of the original and the text")
                         .excludes("--original")},
           action(given, compare_models)},
          {"save-logits", "Save an original's predictions for compare, holding one layer at a time",
           device_flags(given) +
               Flags{flag("--original", given.other_model, "The model in full precision").required(),
                     text.required(), tokens, context,
                     count_flag("--scored", given.scored, "About how many tokens' predictions to keep"),
                     flag("--output", given.logits, "The file to write").required()},
           action(given, save_original)}};
}

}  // namespace thermite::cli::library
