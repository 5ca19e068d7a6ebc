// What the GEMV kits time. A request is a seed, from which comes one column for a matrix of each of the types
// that most files hold. The reply has a signed sum of every 128 results, so that all of them count and
// printing costs little.
//   gemv_worker DEVICE MIB   serve, with matrices of about that size together
//   gemv_worker DEVICE       check the kernels

#include <thermite/worker.h>

#include <cmath>
#include <cstdio>

#include "thermite/trials.hpp"
#include "trials/operands.hpp"

namespace {

using namespace thermite::kernels;

constexpr Type kTimed[] = {Type::q4_0, Type::q4_k,   Type::q6_k,  Type::q8_0,   Type::q3_k,
                           Type::q5_k, Type::iq4_xs, Type::iq3_s, Type::iq3_xxs};
constexpr std::size_t kWidth = 5120;
constexpr std::size_t kRowsInSum = 128;
constexpr float kDeviation = 0.014F;  // Results then have a deviation of about 1.

int check(Device& device) {
  bool is_right = true;
  for (const KernelCheck& each : check_kernels(device)) {
    if (!each.passed())
      std::printf("%s is off by %g, beyond %g, at %s\n", each.kernel.c_str(), each.error, each.bound,
                  each.worst_case.c_str());
    is_right = is_right && each.passed();
  }
  if (is_right) std::puts("every kernel is within its bound");
  return is_right ? 0 : 1;
}

int serve(Device& device, std::size_t bytes) {
  Bench bench(device, 1);
  const float* in = bench.normals(kWidth);
  const std::size_t rows =
      std::max<std::size_t>(1, bytes / std::size(kTimed) / (kWidth * 10 / 16) / kRowsInSum) * kRowsInSum;
  std::vector<float> results(std::size(kTimed) * rows);
  float* out = bench.put(results);
  std::vector<Multiply> products;
  for (const Type type : kTimed) {
    const std::vector<std::byte> weights = random_weights(type, rows * kWidth, kDeviation, bench.random);
    products.push_back(
        {.in = in,
         .products = {{bench.load({type, rows, kWidth, weights.data()}), out + products.size() * rows}}});
  }
  const Replay multiply = device.record([&] {
    for (const Multiply& product : products) device.run(product);
  });
  return thermite::serve([&](std::string_view request) {
    Random random(std::hash<std::string_view>()(request));
    device.upload(const_cast<float*>(in), random.normals(kWidth).data(), kWidth * sizeof(float));
    multiply();
    device.download(results.data(), out, results.size() * sizeof(float));
    std::string reply;
    for (std::size_t first = 0; first < results.size(); first += kRowsInSum) {
      const std::uint64_t signs[] = {random.bits(), random.bits()};
      float sum = 0;
      for (std::size_t i = 0; i < kRowsInSum; ++i)
        sum += (signs[i / 64] >> i % 64 & 1) != 0 ? results[first + i] : -results[first + i];
      reply += std::to_string(sum / std::sqrt(kRowsInSum)) + "\n";
    }
    return reply;
  });
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) throw Error("usage: gemv_worker DEVICE [MIB]");
  const std::unique_ptr<Device> device = open_device(argv[1]);
  return argc == 2 ? check(*device) : serve(*device, std::stoul(argv[2]) << 20);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
