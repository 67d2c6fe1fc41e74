#include "harness/judge/returned.h"

#include <gmock/gmock.h>

#include <cmath>

#include "cases/model/movement.h"

namespace rankdiff {
namespace {

// 500 small values, and then one tensor.
Result pass_that_returns(const std::vector<double>& numbers, DType dtype = DType::f32) {
  Tensor tensor{dtype, {std::ssize(numbers)}};
  for (const double number : numbers) tensor.elements.push_back(encode(dtype, number));
  Reply reply;
  for (int i = 0; i < 500; ++i) reply.values["returned['a'][" + std::to_string(i) + "]"] = {.text = "0.5"};
  reply.values["returned['z']"] = {.view = lay_out(tensor, Layout::contiguous, 0)};
  Result result{.status = Status::pass};
  keep_returned(result, {reply}, "");
  return result;
}

Moved move_of_one_element(double to) {
  std::vector<double> numbers(10000, 1);
  const Result before = pass_that_returns(numbers);
  numbers[7777] = to;
  return movement_between(before, pass_that_returns(numbers)).worst;
}

TEST(Movement, OneElementOfTheLastValueShows) {
  EXPECT_EQ(move_of_one_element(1 + 0x1p-23), Moved::noise);
  EXPECT_EQ(move_of_one_element(0.9), Moved::large);
  EXPECT_EQ(move_of_one_element(NAN), Moved::not_finite);
  EXPECT_EQ(move_of_one_element(-INFINITY), Moved::not_finite);
}

TEST(Movement, ASmallNumberIsNotHiddenByALargeOne) {
  EXPECT_EQ(movement_between(pass_that_returns({1e9, 1}), pass_that_returns({1e9, 1.5})).worst, Moved::large);
}

TEST(Movement, AnotherShapeOrTypeIsNeverNoise) {
  const Result before = pass_that_returns({1, 0});
  EXPECT_EQ(movement_between(before, pass_that_returns({1})).worst, Moved::form);
  EXPECT_EQ(movement_between(before, pass_that_returns({1, 0}, DType::f64)).worst, Moved::form);
}

TEST(Movement, APassThatWasStoredWithoutSketchesAllowsNoNoise) {
  Result before = pass_that_returns({1});
  Result after = pass_that_returns({1 + 0x1p-23});
  after.allows_noise = true;
  EXPECT_FALSE(has_moved_too_far(before, after));
  before.sketches.clear();
  EXPECT_TRUE(has_moved_too_far(before, after));
}

}  // namespace
}  // namespace rankdiff
