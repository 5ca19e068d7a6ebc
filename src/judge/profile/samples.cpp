// The text has a line "part LANGUAGE<tab>PROFILER", and then a line for each stack: its weight and its
// frames, the innermost first, parted by tabs. A frame is a function, a file and a line, parted by the
// byte 31.

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "base/text.hpp"
#include "judge/profile/profile.hpp"
#include "judge/source_files.hpp"

namespace thermite::judge {
namespace {

constexpr std::size_t kMostParts = 8;
constexpr std::size_t kMostFrames = 60;
constexpr std::size_t kMostStacks = 600;
constexpr std::size_t kMostHotFunctions = 100;
constexpr std::size_t kMostFunctions = 20'000;
constexpr std::size_t kMostHotLines = 30;

// The heaviest first.
template <typename Key>
std::vector<std::pair<Key, double>> heaviest(const std::map<Key, double>& weights, std::size_t most) {
  std::vector<std::pair<Key, double>> all(weights.begin(), weights.end());
  std::ranges::stable_sort(all, std::greater(), &std::pair<Key, double>::second);
  all.resize(std::min(all.size(), most));
  return all;
}

// C++ and Rust spell out every template's arguments.
std::string short_name(std::string_view name) {
  constexpr std::size_t kLongName = 80;
  if (name.size() <= kLongName) return one_line(name);
  std::string kept;
  for (int depth = 0; const char c : name) {
    if ((c == '>' || c == ')') && depth > 0) --depth;
    if (depth == 0) kept += c;
    if (c == '<' || c == '(') ++depth;
  }
  return one_line(kept, 2 * kLongName);
}

class Tally {
 public:
  Tally(const SourceFiles& files, const std::function<bool(const std::string&)>& is_editable)
      : files_(files), is_editable_(is_editable) {}

  void add(std::string_view line) {
    const std::vector<std::string_view> frames = split(line, '\t');
    const double weight = parse_number(frames.front()).value_or(0);
    const bool is_weight = weight > 0 && weight < 1e15;
    if (!is_weight || frames.size() < 2 || functions_.size() > kMostFunctions) return;
    std::vector<std::size_t> stack;
    std::optional<std::size_t> owner;
    for (std::size_t i = 1; i < frames.size(); ++i) {
      std::vector<std::string_view> fields = split(frames[i], '\x1f');
      fields.resize(3);
      const std::size_t function = index_of(fields[0], fields[1]);
      if (!owner && functions_[function].is_editable) {
        owner = function;
        if (!stack.empty()) callees_[function][stack.back()] += weight;
        if (const std::int64_t number = parse_integer(fields[2]).value_or(0); number > 0)
          lines_[{functions_[function].file, number}] += weight;
      }
      if (stack.empty() || stack.back() != function) stack.push_back(function);
    }
    functions_[owner.value_or(stack.front())].self += weight;
    for (const std::size_t function : std::set(stack.begin(), stack.end()))
      functions_[function].total += weight;
    stack.resize(std::min(stack.size(), kMostFrames));
    stacks_[{stack.rbegin(), stack.rend()}] += weight;
    all_ += weight;
    editable_ += owner ? weight : 0;
  }

  ProfilePart finish(ProfilePart part) {
    if (all_ == 0) return part;
    part.editable_share = editable_ / all_;
    const auto stacks = heaviest(stacks_, kMostStacks);
    std::map<std::size_t, std::size_t> places;
    for (const std::size_t function : functions_to_keep(stacks)) {
      places[function] = part.functions.size();
      ProfilePart::Function& kept = part.functions.emplace_back(functions_[function]);
      for (const auto& [callee, weight] : heaviest(callees_[function], 1))
        kept.mostly_in = 3 * weight > kept.self ? functions_[callee].name : "";
      kept.self /= all_;
      kept.total /= all_;
    }
    for (const auto& [stack, weight] : stacks) {
      ProfilePart::Stack& kept = part.stacks.emplace_back(ProfilePart::Stack{stack, weight / all_});
      for (std::size_t& function : kept.functions) function = places.at(function);
    }
    for (const auto& [line, weight] : heaviest(lines_, kMostHotLines))
      part.lines.push_back({line.first, line.second, weight / all_});
    return part;
  }

 private:
  std::size_t index_of(std::string_view name, std::string_view file) {
    const auto [known, is_new] = indexes_.try_emplace({std::string(name), std::string(file)});
    if (!is_new) return known->second;
    const std::string own = files_.meant_by(file);
    const std::string shown = own.empty() ? fs::path(file).filename().native() : own;
    // Overloads and the instances of a template count as one.
    const auto [same, is_first] = by_name_.try_emplace({short_name(name), shown}, functions_.size());
    if (is_first)
      functions_.push_back({same->first.first, one_line(shown), !own.empty() && is_editable_(own)});
    return known->second = same->second;
  }

  std::vector<std::size_t> functions_to_keep(
      const std::vector<std::pair<std::vector<std::size_t>, double>>& stacks) const {
    std::vector<std::size_t> order(functions_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t each) { return functions_[each].self; });
    std::set<std::size_t> kept(order.begin(), order.begin() + static_cast<std::ptrdiff_t>(
                                                                  std::min(order.size(), kMostHotFunctions)));
    for (const auto& [stack, weight] : stacks) kept.insert(stack.begin(), stack.end());
    std::erase_if(order, [&](std::size_t each) { return !kept.contains(each); });
    std::ranges::stable_partition(order, [&](std::size_t each) { return functions_[each].is_editable; });
    return order;
  }

  const SourceFiles& files_;
  const std::function<bool(const std::string&)>& is_editable_;
  std::vector<ProfilePart::Function> functions_;
  std::map<std::pair<std::string, std::string>, std::size_t> indexes_;  // As the profiler names them,
  std::map<std::pair<std::string, std::string>, std::size_t> by_name_;  // and as they are shown.
  std::map<std::size_t, std::map<std::size_t, double>> callees_;
  std::map<std::pair<std::string, std::size_t>, double> lines_;
  std::map<std::vector<std::size_t>, double> stacks_;
  double all_ = 0;
  double editable_ = 0;
};

}  // namespace

std::vector<ProfilePart> read_samples(std::string_view text, const std::vector<std::string>& project_files,
                                      const std::function<bool(const std::string&)>& is_editable) {
  constexpr std::string_view kHeading = "part ";
  const SourceFiles files(project_files);
  std::vector<ProfilePart> parts;
  while (!text.empty() && parts.size() < kMostParts) {
    const std::string_view heading = trim(take_line(text));
    if (!heading.starts_with(kHeading)) continue;
    const std::vector<std::string_view> names = split(heading.substr(kHeading.size()), '\t');
    Tally tally(files, is_editable);
    while (!text.empty() && !text.starts_with(kHeading)) tally.add(trim(take_line(text)));
    ProfilePart part = tally.finish({one_line(names.front(), 40), one_line(names.back(), 80)});
    if (!part.stacks.empty()) parts.push_back(std::move(part));
  }
  // A script's time in its own native code is that code's to mend.
  std::ranges::stable_sort(parts, std::greater(), [](const ProfilePart& part) {
    return part.language == "GPU kernels"                                ? 2
           : part.language == "Native code" && part.editable_share > 0.5 ? 1.5
                                                                         : part.editable_share;
  });
  return parts;
}

}  // namespace thermite::judge
