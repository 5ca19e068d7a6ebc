#pragma once

#include "cpu/loops.hpp"
#include "cpu/scratch.hpp"
#include "cpu/thread_pool.hpp"

namespace thermite::kernels::cpu {

// Shares the panels of Multiply among the threads.
class Multiplier {
 public:
  Multiplier(const Loops& loops, ThreadPool& pool) : loops_(loops), pool_(pool), desks_(pool.size()) {}

  // They run side by side, so none may need another's result.
  void run(std::span<const Multiply> operations);

 private:
  // An operation's input, in the forms that its matrices need.
  struct Input {
    Scratch floats;
    Scratch integers;
  };
  struct alignas(64) Desk {
    Input input;
    std::uint64_t prepared_for = 0;
    Scratch sums;
  };
  struct Task {
    size_t operation;
    size_t first_panel;
    size_t end_panel;
  };

  void add_tasks(const Multiply& operation, size_t index, size_t count);
  void reserve(Input& input, const Multiply& operation) const;
  void prepare(Input& input, const Multiply& operation, size_t first, size_t end) const;
  void work_on(const Multiply& operation, size_t panel, Input& input, float* sums) const;
  size_t padded(size_t columns) const;

  const Loops& loops_;
  ThreadPool& pool_;
  std::vector<Desk> desks_;
  std::vector<Task> tasks_;
  std::uint64_t operations_ = 1;
};

}  // namespace thermite::kernels::cpu
