#include "thermite/model.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "batch_trial.hpp"
#include "format/random_tensor.hpp"
#include "refusals.hpp"
#include "spoiled_device.hpp"
#include "tiny_model.hpp"

namespace thermite::kernels::testing {
namespace {

// A GPU, where there is one.
std::unique_ptr<Device> best_device() { return open_device(list_devices().back().id, 2); }

using testing::refusal_of;

std::string refusal_of(const std::string& bytes) {
  return refusal_of([&] {
    SpoiledDevice device;
    const Model model(TemporaryFile(bytes).path, device);
    model.decode(generate(model, model.encode("The judge"), {.tokens = 2}).tokens);
  });
}

class EachArchitecture : public ::testing::TestWithParam<const char*> {
 protected:
  TemporaryFile file_{tiny_model(GetParam(), all_types())};
  std::unique_ptr<Device> device_ = best_device();
  Model model_{file_.path, *device_};
};

TEST_P(EachArchitecture, AgreesWithTheReferenceAcrossBatchesAndWindows) {
  const std::unique_ptr<Device> reference = open_device("reference");
  const Model exact(file_.path, *reference);
  std::vector<Token> tokens = model_.encode(kTinyText);
  tokens.resize(40);
  const Divergence plain = compare(model_, exact, tokens);
  EXPECT_EQ(plain.tokens, 40);
  EXPECT_LT(plain.mean_kl, 2e-4);
  EXPECT_LT(compare(model_, exact, tokens, CacheType::q8).mean_kl, 5e-3);

  Random random(2);
  while (tokens.size() < 600) tokens.push_back(static_cast<Token>(random.bits() % 600));
  Session whole(model_, {700});
  Session parted(model_, {700});
  parted.read(std::span(tokens).first(50));
  parted.clear();
  const Token next = whole.read(tokens);
  const std::vector<float> last = whole.logits();
  EXPECT_EQ(next, std::ranges::max_element(last) - last.begin());
  for (std::size_t at = 0; at < tokens.size(); at += 6) parted.read(std::span(tokens).subspan(at, 6));
  std::vector<float> expected;
  Divergence apart;
  whole.read({tokens.data(), 1},
             [&](std::span<const float> logits) { expected.assign(logits.begin(), logits.end()); });
  parted.read({tokens.data(), 1}, [&](std::span<const float> logits) { apart.add(logits, expected); });
  EXPECT_EQ(apart.tokens, 1);
  EXPECT_LT(apart.mean_kl, 2e-4);
}

TEST_P(EachArchitecture, TextsOfABatchGetTheBitsThatEachWouldAlone) {
  const BatchTrial trial = try_batch(model_, 5, 150);
  EXPECT_EQ(trial.wrong, 0);
  EXPECT_GT(trial.compared, 200);
  EXPECT_GT(trial.reused, 100);
}

TEST(Batch, GoesBackToItsNearestCheckpointAndKeepsThoseThatSaveMost) {
  const TemporaryFile file(tiny_model("qwen35", {Type::q4_0}));
  const std::unique_ptr<Device> first = open_device("cpu", 1);
  const std::unique_ptr<Device> second = open_device("cpu", 1);
  const SessionOptions options{.context = 700, .texts = 2};
  const Model model(file.path, {first.get(), second.get()}, options);
  ASSERT_EQ(model.info().devices, 2);
  EXPECT_EQ(try_batch(model, 3, 40).wrong, 0);

  Batch batch(model, options);
  for (const std::size_t count : {300, 1, 20, 20, 20, 20, 20, 20, 20}) {
    batch.advance(1, std::vector<Token>(count, 7));
    batch.checkpoint(1);
  }
  const auto shared_of = [&](std::size_t same) {
    std::vector<Token> prompt(same, 7);
    prompt.push_back(8);
    return batch.shared(1, prompt);
  };
  EXPECT_EQ(shared_of(299), 0);
  EXPECT_EQ(shared_of(320), 300);
  EXPECT_EQ(shared_of(321), 321);
  EXPECT_EQ(shared_of(600), 441);
  EXPECT_EQ(batch.shared(1, batch.tokens(1)), 421);
  EXPECT_EQ(refusal_of([&] { batch.advance(1, std::vector<Token>(260, 7)); }),
            "701 tokens do not fit a context of 700");
  EXPECT_EQ(batch.tokens(1).size(), 441);
}

TEST_P(EachArchitecture, SpeculationGivesTheSameTokensWhateverItGuesses) {
  // The same model but for two matrices, so that its guesses are right now and then.
  ModelFile near = tiny_model(GetParam(), all_types());
  const ModelFile other = tiny_model(GetParam(), all_types(), false, 2);
  for (const char* name : {"blk.1.ffn_down", "blk.2.ffn_down"})
    near.tensors.lower_bound(name)->second = other.tensors.lower_bound(name)->second;
  for (const char* name : {"token_embd.weight", "output.weight"}) {
    if (near.tensors.contains(name)) near.tensors[name].rows -= 50;  // As if the other were padded.
  }
  const TemporaryFile near_file(near);
  const Model drafter(near_file.path, *device_);
  const std::vector<Token> prompt = model_.encode(kTinyText);
  std::size_t accepted = 0;
  std::size_t drafted = 0;
  for (const Sampling sampling : {Sampling{}, Sampling{1.5F, 50, 0.95F, 4}}) {
    GenerateOptions options{.tokens = 60,
                            .sampling = sampling,
                            .cache = sampling.seed == 0 ? CacheType::f16 : CacheType::q8,
                            .stops_at_end = false};
    const Generation plain = generate(model_, prompt, options);
    ASSERT_EQ(plain.tokens.size(), 60);
    for (const auto& [drafts, guesser] :
         {std::pair<int, const Model*>{7, &model_}, {1, &drafter}, {4, &drafter}, {3, nullptr}}) {
      options.drafts = drafts;
      options.drafter = guesser;
      const Generation made = generate(model_, prompt, options);
      EXPECT_EQ(made.tokens, plain.tokens) << drafts;
      EXPECT_TRUE(guesser != &model_ || (made.accepted == made.drafted && made.accepted > 45));
      accepted += guesser == &drafter ? made.accepted : 0;
      drafted += guesser == &drafter ? made.drafted : 0;
    }
  }
  EXPECT_GT(accepted, 0);
  EXPECT_LT(accepted, drafted);
}

TEST(Model, RepeatsInTheTextAreGuessed) {
  const TemporaryFile file(tiny_model("llama", all_types()));
  const std::unique_ptr<Device> device = best_device();
  const Model model(file.path, *device);
  // Most tokens follow 7, and the text ends in 7, so the first that is written makes a pair that has been
  // seen.
  std::vector<Token> prompt{7};
  for (Token token = 0; token < 480; ++token) prompt.insert(prompt.end(), {token, 7});
  std::size_t drafted = 0;
  for (std::uint64_t seed = 1; seed <= 6 && drafted == 0; ++seed)
    drafted = generate(model, prompt,
                       {.tokens = 4, .sampling = {100, 0, 1, seed}, .stops_at_end = false, .drafts = 2})
                  .drafted;
  EXPECT_GT(drafted, 0);
}

TEST_P(EachArchitecture, AClearedSessionHasNoLogits) {
  Session session(model_);
  session.read(model_.encode("a"));
  session.clear();
  EXPECT_THROW(session.logits(), Error);
}

TEST_P(EachArchitecture, TextComesBackFromItsTokens) {
  EXPECT_EQ(model_.decode(model_.encode(kTinyText)), kTinyText);
  EXPECT_EQ(model_.decode(model_.encode("a<think>b<|im_end|>")), "a<think>b");
  EXPECT_TRUE(model_.ends_text(model_.encode("<|im_end|>").back()));
  EXPECT_SAYS(refusal_of([&] { model_.encode("caf\xe9"); }), "not valid UTF-8");
}

INSTANTIATE_TEST_SUITE_P(Model, EachArchitecture, ::testing::ValuesIn(kArchitectures));

// Over a long prompt, single tokens, and tokens that are tried out and partly kept.
TEST(Model, ItsOwnGuessesDoNotDependOnHowTheTextWasRead) {
  const TemporaryFile file(random_model("qwen35", {.has_drafts = true}, in_turn({Type::f32})));
  const std::unique_ptr<Device> device = best_device();
  const Model model(file.path, {device.get()}, {.drafts = true});
  Random random(4);
  std::vector<Token> text(330);
  for (Token& token : text) token = static_cast<Token>(random.bits() % 600);
  Session whole(model, {400, CacheType::f16, true});
  whole.read(text);
  whole.guess(7, 3);

  Session parted(model, {400, CacheType::f16, true});
  parted.read(std::span(text).first(5));
  parted.guess(1, 2);
  parted.clear();
  while (parted.size() < text.size()) {
    const auto rest = std::span(text).subspan(parted.size());
    const std::size_t count = std::min<std::size_t>(1 + random.bits() % 11, rest.size());
    if (random.bits() % 2 == 0) parted.guess(random.bits() % 3 == 0 ? 9 : rest[0], 1 + random.bits() % 3);
    if (count > kSmallBatch || random.bits() % 2 == 0) {
      parted.read(rest.first(count));
    } else {
      parted.try_out(rest.first(count));
      parted.keep(random.bits() % (count + 1));
    }
  }
  parted.guess(7, 3);
  Divergence apart;
  apart.add(parted.logits(), whole.logits());
  EXPECT_LT(apart.mean_kl, 1e-6);
}

TEST(Model, ItsOwnDraftsGiveTheSameTokensOnOneDeviceAndOnTwo) {
  const std::unique_ptr<Device> first = best_device();
  const std::unique_ptr<Device> second = open_device("cpu", 1);
  for (const char* architecture : {"qwen35", "qwen35moe"}) {
    const TemporaryFile file(random_model(architecture, {.has_drafts = true}, in_turn(all_types())));
    for (const std::vector<Device*>& devices :
         {std::vector{first.get()}, std::vector{second.get(), first.get()}}) {
      const Model model(file.path, devices, {.context = 200, .drafts = true});
      const Model plain(file.path, devices, {.context = 200});
      EXPECT_TRUE(model.info().has_drafts && !plain.info().has_drafts);
      const std::vector<Token> prompt = model.encode(kTinyText);
      // So hot that the shared draws make many guesses right, though the weights are random.
      for (const Sampling sampling : {Sampling{}, Sampling{6, 0, 1, 4}}) {
        GenerateOptions options{.tokens = 40, .sampling = sampling, .stops_at_end = false};
        const Generation expected = generate(plain, prompt, options);
        for (const std::size_t drafts : {1, 7}) {
          options.drafts = drafts;
          const Generation made = generate(model, prompt, options);
          EXPECT_EQ(made.tokens, expected.tokens) << architecture << drafts;
          EXPECT_LT(made.accepted, made.drafted);
          EXPECT_TRUE(sampling.temperature == 0 || made.accepted > 5) << made.accepted;
        }
      }
      Session drafting(model, {200, CacheType::f16, true});
      Session alone(plain, {200});
      drafting.read(prompt);
      alone.read(prompt);
      EXPECT_EQ(drafting.logits(), alone.logits());
      EXPECT_SAYS(refusal_of([&] { Session(plain, {.drafts = true}); }), "loaded without it");
      EXPECT_SAYS(refusal_of([&] { drafting.guess(1, 200); }), "do not fit a context");
    }
  }
}

TEST(Model, DivergenceIsThatOfAWorkedExample) {
  Divergence divergence;
  divergence.add(std::vector{std::log(0.25F), std::log(0.75F)},
                 std::vector{std::log(0.6F) + 9, std::log(0.4F) + 9});
  divergence.add(std::vector{1.0F, 2.0F}, std::vector{3.0F, 4.0F});
  EXPECT_NEAR(divergence.mean_kl, (0.6 * std::log(0.6 / 0.25) + 0.4 * std::log(0.4 / 0.75)) / 2, 1e-5);
  EXPECT_EQ(divergence.same_top, 0.5);
}

TEST(Model, EachFaultOfAFileIsNamed) {
  const ModelFile sound = tiny_model("qwen35", {Type::q4_0});
  const std::pair<const char*, std::function<void(ModelFile&)>> faults[] = {
      {"architecture is \"mamba?[2J\"",
       [](ModelFile& file) { file.keys["general.architecture"] = "mamba\x1b[2J"; }},
      {"has the type MXFP4", [](ModelFile& file) { file.tensors["output.weight"].type = 39; }},
      {"has the type 999", [](ModelFile& file) { file.tensors["output.weight"].type = 999; }},
      {"impossible shape", [](ModelFile& file) { file.tensors["output.weight"].rows = 1ULL << 62; }},
      {"is 602 x 256, where", [](ModelFile& file) { file.tensors["output.weight"].rows = 602; }},
      {"lacks the tensor \"blk.2.ssm_a\"", [](ModelFile& file) { file.tensors.erase("blk.2.ssm_a"); }},
      {"no known place",
       [](ModelFile& file) { file.tensors["blk.0.ffn_up.bias"] = file.tensors["blk.0.ssm_a"]; }},
      {"no known place", [](ModelFile& file) { file.keys["qwen35.block_count"] = 3U; }},
      {"not a number",
       [](ModelFile& file) { std::ranges::fill(file.tensors["output_norm.weight"].data, std::byte{255}); }},
      {"ffn_up.weight\" holds what is not a number",
       [](ModelFile& file) { file.tensors["blk.1.ffn_up.weight"].data[181] = std::byte{255}; }},
      {"attn_factor must be", [](ModelFile& file) { file.keys["qwen35.rope.scaling.attn_factor"] = 2.0F; }},
      {"lacks the key \"qwen35.block_count\"",
       [](ModelFile& file) { file.keys.erase("qwen35.block_count"); }},
      {"must be a number", [](ModelFile& file) { file.keys["qwen35.block_count"] = "four"; }},
      {"head_count must be from 1", [](ModelFile& file) { file.keys["qwen35.attention.head_count"] = 0U; }},
      {"only linear", [](ModelFile& file) { file.keys["qwen35.rope.scaling.type"] = "yarn"; }},
      {"only qwen3moe and qwen35moe", [](ModelFile& file) { file.keys["qwen35.expert_count"] = 8U; }},
      {"one part of several", [](ModelFile& file) { file.keys["split.count"] = 3U; }},
      {"its tokeniser is \"bert\"", [](ModelFile& file) { file.keys["tokenizer.ggml.model"] = "bert"; }},
      {"splitting words, \"new\"", [](ModelFile& file) { file.keys["tokenizer.ggml.pre"] = "new"; }},
      {"it was accepted", [](ModelFile& file) {
         file.keys["qwen35.block_count"] = 5U;
         file.keys["qwen35.nextn_predict_layers"] = 1U;
         file.tensors["blk.4.nextn.enorm.weight"] = file.tensors["output_norm.weight"];
       }}};
  for (const auto& [words, spoil] : faults) {
    ModelFile file = sound;
    spoil(file);
    EXPECT_SAYS(refusal_of(file.bytes()), words);
  }
  EXPECT_SAYS(refusal_of(""), "it is empty");
  EXPECT_SAYS(refusal_of("<!doctype html>"), "not a GGUF file");
  EXPECT_SAYS(refusal_of([] { Model("/", *open_device("reference")); }), "not a plain file");
}

TEST(Model, AFileCutAnywhereIsRefusedAndNoDamageCrashesIt) {
  const std::string bytes = tiny_model("qwen35", {Type::q3_k}).bytes();
  const std::size_t header = bytes.find("token_embd.weight") + 60;
  Random random(7);
  for (std::size_t cut = 4; cut < bytes.size() - 32; cut += 1 + cut / 12)
    EXPECT_SAYS(refusal_of(bytes.substr(0, cut)), "cut short");
  int refused = 0;
  for (int round = 0; round < 300; ++round) {
    std::string damaged = bytes;
    // Half of the damage goes to the sizes, which come first.
    damaged[random.bits() % (round % 2 == 0 ? header : 900)] ^= static_cast<char>(1 << random.bits() % 8);
    refused += refusal_of(damaged) == "it was accepted" ? 0 : 1;
  }
  EXPECT_GT(refused, 100);
}

TEST(Model, WhatDoesNotFitIsRefusedWithBothSizes) {
  const TemporaryFile file(tiny_model("llama", {Type::f32}));
  SpoiledDevice device;
  device.free = 3 << 20;
  EXPECT_SAYS(refusal_of([&] { Model(file.path, device); }),
              "too large for cpu: it needs 10 MiB, and 3 MiB are free");
  device.free = 20 << 20;
  EXPECT_SAYS(refusal_of([&] { Model(file.path, {&device}, {100'000}); }),
              "with a context of 100000 tokens, it is too large for cpu");
  EXPECT_EQ(device.loads, 0);
  const Model model(file.path, device);
  EXPECT_SAYS(refusal_of([&] { Session(model, {100'000}); }), "a context of 100000 tokens is too large");
  Session session(model, {3});
  EXPECT_SAYS(refusal_of([&] { session.read(std::vector<Token>{1, 2, 3, 4}); }), "4 tokens do not fit");
  EXPECT_SAYS(refusal_of([&] { session.read(std::vector<Token>{603}); }), "token 603 is beyond");
  EXPECT_SAYS(refusal_of([&] { session.keep(1); }), "just tried out");
  EXPECT_SAYS(refusal_of([&] { generate(model, std::vector<Token>{1}, {.tokens = 1024}); }),
              "context of 1024");
  EXPECT_EQ(session.size(), 0);
}

}  // namespace
}  // namespace thermite::kernels::testing
