#pragma once

#include "cpu/loops.hpp"
#include "cpu/scratch.hpp"
#include "cpu/thread_pool.hpp"

namespace thermite::kernels::cpu {

// Shares the panels of a Multiply among the threads.
class Multiplier {
 public:
  Multiplier(const Loops& loops, ThreadPool& pool) : loops_(loops), pool_(pool), desks_(pool.size()) {}

  std::unique_ptr<Matrix> load(const Tensor& tensor, Device& device);
  void run(const Multiply& operation);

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

  void reserve(Input& input, const Multiply& operation) const;
  void prepare(Input& input, const Multiply& operation, size_t first, size_t end) const;
  void work_on(const Multiply& operation, size_t panel, Input& input, float* sums) const;
  size_t panels_of(const Matrix& matrix) const;
  size_t padded(size_t columns) const;

  const Loops& loops_;
  ThreadPool& pool_;
  std::vector<Desk> desks_;
  std::uint64_t operations_ = 0;
};

}  // namespace thermite::kernels::cpu
