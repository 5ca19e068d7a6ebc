#pragma once

// Weights in the form that layout.hpp describes.

#include "cpu/loops.hpp"

namespace thermite::kernels::cpu {

struct Planes {
  Planes(const Tensor& tensor, size_t lanes);

  size_t panel_rows;
  size_t panel_words = 0;  // The bytes of one panel in each plane,
  size_t panel_heads = 0;  // and in the plane of heads.
  size_t plane_bytes = 0;
  size_t heads_at = 0;
  size_t bytes = 0;
};

class PackedMatrix : public Matrix {
 public:
  // `memory` is zeroed, so rows beyond the tensor's are zero.
  PackedMatrix(const Tensor& tensor, size_t lanes, std::shared_ptr<void> memory);
  // One of `parts` runs of whole panels. It must not outlive the whole.
  PackedMatrix(const PackedMatrix& whole, size_t part, size_t parts);

  void fill(const Tensor& tensor, size_t panel);

  size_t panels() const { return panels_; }
  size_t bytes() const { return bytes_; }
  Panel panel(size_t index) const {
    return {type,
            width,
            words_ + index * planes_.panel_words,
            planes_.plane_bytes,
            heads_ + index * planes_.panel_heads,
            codebook_};
  }

 private:
  Planes planes_;
  std::shared_ptr<void> memory_;
  size_t panels_;
  size_t bytes_;
  std::byte* words_;
  std::byte* heads_;
  const Codebook* codebook_;
};

}  // namespace thermite::kernels::cpu
