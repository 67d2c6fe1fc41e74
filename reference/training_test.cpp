#include "reference/training.h"

#include <gtest/gtest.h>

#include "reference/testing.h"

namespace rankdiff {
namespace {

Tensor matrix(const Shape& shape, const Indices& values) {
  return {DType::f32, shape, numbers(values).elements};
}

// The hidden layer is (2x + 1, -x), and the output 3 relu(2x + 1) + 5 relu(-x) + 7.
Perceptron perceptron() {
  return {matrix({2, 1}, {2, -1}), numbers({1, 0}), matrix({1, 2}, {3, 5}), numbers({7})};
}

TEST(Training, AveragesTheRanksGradientsAndDescends) {
  // x = 1 reaches only the first hidden unit, with 3, and x = -2 only the second, with 2.
  const TrainingStep step = train(
      perceptron(),
      {{matrix({1, 1}, {1}), matrix({1, 1}, {8})}, {matrix({1, 1}, {-2}), matrix({1, 1}, {16})}}, 2, {});
  EXPECT_EQ(step.outputs, (std::vector{matrix({1, 1}, {16}), matrix({1, 1}, {17})}));
  EXPECT_EQ(step.gradients, (Perceptron{matrix({2, 1}, {12, -80}), numbers({12, 40}),
                                        matrix({1, 2}, {12, 16}), numbers({12})}));
  EXPECT_EQ(step.updated,
            (Perceptron{matrix({2, 1}, {-1, 19}), numbers({-2, -10}), matrix({1, 2}, {0, 1}), numbers({4})}));
}

TEST(Training, NoGradientPassesAReluAtZero) {
  const TrainingStep step = train(perceptron(), {{matrix({1, 1}, {0}), matrix({1, 1}, {1})}}, 1, {});
  EXPECT_EQ(step.gradients[1], numbers({3, 0}));
}

// bf16 has no 257, and rounds it to 256.
TEST(Training, ComputesWithRoundedParametersAndUpdatesTheWholeOnes) {
  Perceptron parameters = perceptron();
  parameters[2] = matrix({1, 2}, {257, 5});
  const TrainingStep step = train(parameters, {{matrix({1, 1}, {0}), matrix({1, 1}, {8})}}, 1, {DType::bf16});
  EXPECT_EQ(step.gradients[1], numbers({2048, 0}));
  EXPECT_EQ(step.updated[2], matrix({1, 2}, {255, 5}));
}

TEST(Training, RoundsEachGradientToTheTypeOfTheReduction) {
  const std::vector<Batch> batches = {{matrix({1, 1}, {0}), matrix({1, 1}, {257})}};
  EXPECT_EQ(train(perceptron(), batches, 1, {.reduce = DType::bf16}).gradients[3], numbers({256}));
}

}  // namespace
}  // namespace rankdiff
