#include "reference/modules/training.h"

#include <gtest/gtest.h>

#include "reference/numbers/testing.h"

namespace rankdiff {
namespace {

Tensor weights(const Shape& shape, const Indices& values) {
  return {DType::f32, shape, numbers(values).elements};
}

// The hidden layer is (2x + 1, -x), and the output 3 relu(2x + 1) + 5 relu(-x) + 7.
Perceptron perceptron() {
  return {weights({2, 1}, {2, -1}), numbers({1, 0}), weights({1, 2}, {3, 5}), numbers({7})};
}

TEST(Training, AveragesTheRanksGradientsAndDescends) {
  // x = 1 reaches only the first hidden unit, with 3, and x = -2 only the second, with 2.
  const TrainingStep step = train(
      perceptron(),
      {{weights({1, 1}, {1}), weights({1, 1}, {8})}, {weights({1, 1}, {-2}), weights({1, 1}, {16})}}, 2, {});
  EXPECT_EQ(step.outputs, (std::vector{weights({1, 1}, {16}), weights({1, 1}, {17})}));
  EXPECT_EQ(step.gradients, (Perceptron{weights({2, 1}, {12, -80}), numbers({12, 40}),
                                        weights({1, 2}, {12, 16}), numbers({12})}));
  EXPECT_EQ(step.updated, (Perceptron{weights({2, 1}, {-1, 19}), numbers({-2, -10}), weights({1, 2}, {0, 1}),
                                      numbers({4})}));
}

TEST(Training, NoGradientPassesAReluAtZero) {
  const TrainingStep step = train(perceptron(), {{weights({1, 1}, {0}), weights({1, 1}, {1})}}, 1, {});
  EXPECT_EQ(step.gradients[1], numbers({3, 0}));
}

// bf16 has no 257, and rounds it to 256.
TEST(Training, ComputesWithRoundedParametersAndUpdatesTheWholeOnes) {
  Perceptron parameters = perceptron();
  parameters[2] = weights({1, 2}, {257, 5});
  const TrainingStep step =
      train(parameters, {{weights({1, 1}, {0}), weights({1, 1}, {8})}}, 1, {DType::bf16});
  EXPECT_EQ(step.gradients[1], numbers({2048, 0}));
  EXPECT_EQ(step.updated[2], weights({1, 2}, {255, 5}));
}

TEST(Training, RoundsEachGradientToTheTypeOfTheReduction) {
  const std::vector<Batch> batches = {{weights({1, 1}, {0}), weights({1, 1}, {257})}};
  EXPECT_EQ(train(perceptron(), batches, 1, {.reduce = DType::bf16}).gradients[3], numbers({256}));
}

}  // namespace
}  // namespace rankdiff
