#include "harness/judge/parity/verdict.h"

#include <gmock/gmock.h>

namespace rankdiff {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

using Spoil = std::function<void(const std::string& key, std::vector<double>& numbers)>;

// One layer with one weight, on one rank. `spoil` changes what the rank reports.
ParityTrial one_layer_in(DType dtype, const Spoil& spoil) {
  ParityTrial trial{ascending_mesh({1}), {Outcome::returned}, {{Outcome::returned}}};
  for (const std::string key :
       {"/1/initial/w", "/1/output/layer", "/1/loss/the loss", "/1/gradient/w", "/1/parameter/w"}) {
    std::vector<double> numbers;
    while (numbers.size() < (mentions(key, "loss") ? 1 : 64))
      numbers.push_back(1 + static_cast<double>(numbers.size() % 7));
    for (Reply* side : {&trial.whole, trial.ranks.data()}) {
      if (side != &trial.whole) spoil(key, numbers);
      Tensor tensor{dtype, {std::ssize(numbers)}};
      for (const double number : numbers) tensor.elements.push_back(encode(dtype, number));
      const std::size_t position = side->values.size();
      side->values["returned" + key] = {.view = lay_out(tensor, Layout::contiguous, 0), .position = position};
    }
  }
  trial.whole.account.sources = {{"/1/output/layer", {"initial/w"}}, {"/1/loss/the loss", {"output/layer"}}};
  return trial;
}

void spoil_nothing(const std::string& /*key*/, std::vector<double>& /*numbers*/) {}

// As when one token goes to another expert.
void spoil_one_element(const std::string& key, std::vector<double>& numbers) {
  if (key == "/1/output/layer" || key == "/1/gradient/w") numbers[3] += 9;
}

void spoil_most_elements(const std::string& key, std::vector<double>& numbers) {
  for (std::size_t i = 0; key == "/1/gradient/w" && i < numbers.size(); ++i)
    numbers[i] += static_cast<double>(i % 5);
}

class ParityVerdicts : public ::testing::Test {
 protected:
  // A type that is not listed cannot be run.
  Result verdict_on(const std::map<std::string, ParityTrial>& trials) {
    return judge_parity({.checks = {{"returned", "U5", UserCheck{}}}},
                        [&](const std::string& dtype) -> std::variant<ParityTrial, Result> {
                          asked_.push_back(dtype);
                          if (trials.contains(dtype)) return trials.at(dtype);
                          return Result{.status = Status::error, .symptom = "no such kernel"};
                        });
  }

  Strings asked_;
};

TEST_F(ParityVerdicts, AModelIn16BitsIsAlsoTriedInF32) {
  const Result result = verdict_on({{"own", one_layer_in(DType::bf16, spoil_nothing)},
                                    {"f32", one_layer_in(DType::f32, spoil_most_elements)}});
  EXPECT_THAT(asked_, ElementsAre("own", "f32"));
  EXPECT_EQ(result.status, Status::mismatch);
  EXPECT_THAT(result.detail, StartsWith("w: in the backward of step 1"));
}

TEST_F(ParityVerdicts, ACloseCallCountsOnlyIfTheWiderTypeHasItToo) {
  const ParityTrial own = one_layer_in(DType::f32, spoil_one_element);
  const Result cleared = verdict_on({{"own", own}, {"f64", one_layer_in(DType::f64, spoil_nothing)}});
  EXPECT_EQ(cleared.status, Status::pass);
  EXPECT_THAT(cleared.detail, HasSubstr("in f32, rounding decided a close call in layer"));
  const Result confirmed = verdict_on({{"own", own}, {"f64", one_layer_in(DType::f64, spoil_one_element)}});
  EXPECT_EQ(confirmed.symptom, "wrong output of layer");
  EXPECT_EQ(verdict_on({{"own", own}}).status, Status::mismatch);
}

TEST_F(ParityVerdicts, AGrossErrorInOneTypeAloneCounts) {
  const Result result = verdict_on({{"own", one_layer_in(DType::bf16, spoil_most_elements)},
                                    {"f32", one_layer_in(DType::f32, spoil_nothing)}});
  EXPECT_EQ(result.status, Status::mismatch);
  EXPECT_THAT(result.detail, HasSubstr("the noise floor in bf16"));
}

TEST_F(ParityVerdicts, ACloseCallIn16BitsThatNothingClearsIsNotJudged) {
  EXPECT_EQ(verdict_on({{"own", one_layer_in(DType::bf16, spoil_one_element)}}).status, Status::skipped);
}

TEST_F(ParityVerdicts, AnOutputThatDiffersWithoutEffectIsListed) {
  const Result result =
      verdict_on({{"own", one_layer_in(DType::f32, [](const std::string& key, auto& numbers) {
                     if (key == "/1/output/layer") std::ranges::sort(numbers);
                   })}});
  EXPECT_EQ(result.status, Status::pass);
  EXPECT_THAT(result.detail, HasSubstr("not matched with the whole model: layer"));
}

TEST_F(ParityVerdicts, ALossThatTheModelReturnsHidesNoEarlierDifference) {
  ParityTrial trial = one_layer_in(DType::f32, [](const std::string& key, auto& numbers) {
    spoil_most_elements(key == "/1/output/layer" ? "/1/gradient/w" : key, numbers);
  });
  for (Reply* side : {&trial.whole, trial.ranks.data()}) {
    for (auto& [name, value] : side->values) value.position *= 2;
    (side->values["returned/1/output/model"] = side->values.at("returned/1/loss/the loss")).position -= 1;
  }
  trial.whole.account.sources["/1/output/model"] = {"output/layer"};
  trial.whole.account.sources["/1/loss/the loss"] = {"output/model"};
  EXPECT_EQ(verdict_on({{"own", trial}}).symptom, "wrong output of layer");
}

TEST_F(ParityVerdicts, AFloorThatWouldHideAnythingIsNoPass) {
  ParityTrial trial = one_layer_in(DType::f32, spoil_most_elements);
  trial.whole.account.floors["/1/gradient/w"] = 10;
  EXPECT_EQ(verdict_on({{"own", trial}}).status, Status::skipped);
}

}  // namespace
}  // namespace rankdiff
