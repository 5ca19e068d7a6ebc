#pragma once

// A passage of text with the original model's predictions. A pool is a file of passages of one size, and a
// request is one passage, cut short. A reply has the same form as `expected`.
//
// Only the original's likeliest tokens are kept, and all others count as one. Whole predictions would take
// 1 MB a token for Qwen 3.5. Merging outcomes can only lower a KL divergence, so this is a lower bound.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace quantisation {

template <class T>
void read_all(std::istream& in, std::vector<T>& values, std::size_t count) {
  values.resize(count);
  if (!in.read(reinterpret_cast<char*>(values.data()), static_cast<std::streamsize>(count * sizeof(T))))
    throw std::runtime_error("the predictions are missing or cut short");
}

template <class T>
void write_all(std::ostream& out, const std::vector<T>& values) {
  out.write(reinterpret_cast<const char*>(values.data()),
            static_cast<std::streamsize>(values.size() * sizeof(T)));
}

struct Passage {
  std::size_t kept = 0;     // Likely tokens at each position.
  std::size_t decoded = 0;  // Of the last tokens, which are read one by one.
  std::vector<std::int32_t> tokens;
  std::vector<std::int32_t> likeliest;  // `kept` after each token.
  std::vector<float> expected;          // Their log probabilities, and then that of all the others.

  static Passage read(std::istream& in) {
    std::vector<std::size_t> sizes;
    read_all(in, sizes, 3);
    Passage passage;
    passage.kept = sizes[1];
    passage.decoded = sizes[2];
    read_all(in, passage.tokens, sizes[0]);
    read_all(in, passage.likeliest, sizes[0] * passage.kept);
    read_all(in, passage.expected, sizes[0] * (passage.kept + 1));
    return passage;
  }

  void write(std::ostream& out) const {
    write_all(out, std::vector{tokens.size(), kept, decoded});
    write_all(out, tokens);
    write_all(out, likeliest);
    write_all(out, expected);
  }

  // No prediction depends on a later token, so those that remain are still right.
  void cut(std::size_t length) {
    tokens.resize(length);
    likeliest.resize(length * kept);
    expected.resize(length * (kept + 1));
  }

  // The mean over the tokens, in nats.
  double divergence(std::span<const float> reply) const {
    constexpr double kRounding = 1e-4;
    double sum = 0;
    for (std::size_t row = 0; row < expected.size(); row += kept + 1) {
      double mass = 0;
      for (std::size_t i = row; i <= row + kept; ++i) {
        mass += std::exp(double{reply[i]});
        sum += std::exp(double{expected[i]}) * (double{expected[i]} - reply[i]);
      }
      if (!(std::abs(mass - 1) < kRounding) || !std::isfinite(sum))
        throw std::runtime_error("the model's probabilities are not numbers that add up to 1");
    }
    return std::max(sum / static_cast<double>(tokens.size()), 0.0);
  }
};

}  // namespace quantisation
