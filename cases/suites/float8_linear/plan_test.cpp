#include <gmock/gmock.h>

#include <set>

#include "cases/generate/tiers.h"
#include "cases/suites/catalog.h"
#include "cases/suites/float8_linear/layer.h"
#include "kernels/tensors.h"

namespace rankdiff {
namespace {

std::vector<Case> smoke_cases() {
  return listed_cases(suite_named("float8_linear"), Tier::smoke, {1, 2, 3, 4}, std::nullopt);
}

std::vector<Tensor> expectations(const Case& c, const Float8Steps& steps) {
  std::vector<Tensor> tensors;
  for (const Check& check : plan_float8_linear(c, {}, steps).checks) {
    const auto* local = std::get_if<LocalCheck>(&check.what);
    tensors.push_back(
        (local != nullptr ? local->value : std::get<LogicalCheck>(check.what).value).alternatives.at(0));
  }
  return tensors;
}

Tensor mirrored(Tensor matrix) {
  for (auto row = matrix.elements.begin(); row != matrix.elements.end(); row += matrix.shape[1])
    std::reverse(row, row + matrix.shape[1]);
  return matrix;
}

// The plain reference, summing from the last product to the first, against the kernels.
TEST(Float8Inputs, GiveTheSameBitsInAnotherOrderOfAccumulation) {
  Float8Steps backwards;
  backwards.gemm = [](const Tensor& a, const Tensor& b) { return gemm(mirrored(a), mirrored(b)); };
  backwards.scaled_gemm = [](const Quantized& a, const Quantized& b, Unscaling how) {
    return scaled_gemm({mirrored(a.data), a.scales}, {mirrored(b.data), b.scales}, how);
  };
  for (const Case& c : smoke_cases())
    EXPECT_TRUE(expectations(c, backwards) == expectations(c, kernels::float8_steps())) << c.id();
}

TEST(Float8Linear, SmokeHasTheEightLegalConfigurationsAndRefusesTheOther56) {
  std::set<Strings> legal;
  std::set<Strings> refused;
  for (const Case& c : smoke_cases()) {
    if (c["recipe"] == "tensorwise") (layer_of(c) ? legal : refused).insert(disabled_slots(c));
  }
  EXPECT_EQ(legal.size(), 8U);
  EXPECT_EQ(refused.size(), 56U);
}

}  // namespace
}  // namespace rankdiff
