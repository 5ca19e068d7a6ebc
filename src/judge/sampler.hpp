#pragma once

// Takes samples in blocks. A block is a set of fresh processes, one for each side: a single input for a
// one-shot command, several for a worker. Every side gets each input, in a new random order, and every
// output is checked. A block during which the GPU was disturbed is taken again.

#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "judge/examiner.hpp"

namespace thermite::judge {

struct Side {
  std::string name;
  fs::path checkout;
};

// The first two sides. Only the candidate's failures are Rejections; the others' are Errors.
inline constexpr std::size_t kCandidate = 0;
inline constexpr std::size_t kChampion = 1;

// The last figure of every sample, whatever the kit's metrics.
inline constexpr const char* kWallName = "wall_seconds";

struct Block {
  using Figures = std::vector<double>;                 // As Examiner::figures.
  std::vector<std::map<std::size_t, Figures>> rounds;  // For each input, by side.
  double seconds = 0;
  std::map<std::size_t, double> startup_seconds;  // Starting and warming up each side's worker.
};

class Sampler {
 public:
  // `baseline` is the side whose output is right by definition.
  Sampler(Session& session, const Prepared& prepared, const std::vector<Side>& sides, std::size_t baseline);

  // Later samples belong to `stage`, and are drawn from `cases` by `active` sides.
  void begin_stage(std::string stage, std::vector<std::size_t> active, const std::vector<std::string>& cases);
  Block take_block(std::size_t inputs);

  // A comparison of a build with itself shows seed noise only if the two sides' seeds differ.
  void use_different_seeds() { same_seeds_ = false; }

 private:
  struct Round {
    Input input;
    std::vector<std::size_t> order;
    std::map<std::size_t, Run> runs;
  };

  std::vector<std::size_t> shuffled_sides();
  Input next_input();
  std::vector<Round> draw(std::size_t warm_ups, std::size_t inputs);
  void run_all(std::vector<Round>& rounds, Block& block);
  void run(const std::vector<std::size_t>& sides, std::vector<Round>& rounds, Block& block);
  void examine(const Round& round, bool is_warm_up, Block& block);
  Block::Figures examine_side(const Round& round, std::size_t side);
  void require_same_output(const Round& round, std::size_t side);
  void require_exactness(const Round& round, std::size_t side, const Block::Figures& figures);

  Session& session_;
  const Prepared& prepared_;
  Inputs inputs_;
  Examiner examiner_;
  std::vector<std::unique_ptr<Runner>> runners_;
  std::size_t baseline_;
  bool twins_;  // The candidate is the champion's own build.
  fs::path baseline_checkout_;
  std::string stage_;
  std::vector<std::size_t> active_;
  std::vector<Input> left_over_;  // From a block that ended early, so that no case is skipped.
  bool same_seeds_ = true;
  std::uint32_t run_seed_ = 0;
  std::size_t blocks_ = 0;
  std::size_t rounds_ = 0;
  std::map<std::pair<std::size_t, std::string>, Block::Figures> first_figures_;  // By side and case.
  std::mt19937_64 random_;
};

// Whether each input is one of a fixed list, rather than a new draw.
bool has_fixed_inputs(const kit::Manifest& kit);

}  // namespace thermite::judge
