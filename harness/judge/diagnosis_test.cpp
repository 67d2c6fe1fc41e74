#include "harness/judge/diagnosis.h"

#include <gmock/gmock.h>

#include "harness/judge/judge.h"
#include "harness/judge/order.h"
#include "harness/judge/symptom.h"
#include "reference/numbers/testing.h"

namespace rankdiff {
namespace {

// The first diagnosis for what rank 0 of two holds.
std::string diagnosis(const Tensor& actual, const Expected& expected,
                      const std::vector<Buffer>& buffers = {}) {
  const Plan plan{
      {buffers, {}},
      {},
      {{"output", "C1", LocalCheck{0, expected}}, {"output", "C1", LocalCheck{1, {{numbers({41, 43})}}}}}};
  const Strings diagnoses = diagnoses_of({actual, expected}, plan, "output");
  return diagnoses.empty() ? "none" : diagnoses[0];
}

Expected sum_of(const std::vector<Tensor>& terms, const Tensor& sum) { return {{sum}, true, terms}; }

TEST(Diagnosis, NameEachSimpleMistake) {
  const Expected sum = sum_of({numbers({1, 2}), numbers({10, 20})}, numbers({11, 22}));
  EXPECT_EQ(diagnosis(numbers({1, 2}), sum), "reduction left out");
  EXPECT_EQ(diagnosis(numbers({22, 44}), sum), "scaled by the world size (times 2)");
  EXPECT_EQ(diagnosis(numbers({3, 4}), {{numbers({6, 8})}}), "scaled by the world size (divided by 2)");
  EXPECT_EQ(diagnosis(numbers({41, 43}), sum), "ranks permuted");
  EXPECT_EQ(diagnosis(numbers({3, 4, 1, 2}), {{numbers({1, 2, 3, 4})}}), "ranks permuted");
  EXPECT_EQ(diagnosis(numbers({1, 2, 0}), {{numbers({1, 2})}}), "padding kept");
  EXPECT_EQ(diagnosis(numbers({1, 0, 2}), {{numbers({1, 2, 3})}}), "padding kept");
  EXPECT_EQ(diagnosis(numbers({256}), {{numbers({257})}}), "a narrower type (bf16)");
  EXPECT_EQ(diagnosis(numbers({16777216}, DType::i64), {{numbers({16777217}, DType::i64)}}),
            "a narrower type (f32)");
  EXPECT_EQ(diagnosis(poison(DType::f32, {2}), sum), "output never written");
  EXPECT_EQ(diagnosis(numbers({3}), sum_of({numbers({1}), numbers({2}), numbers({4})}, numbers({7}))),
            "a term left out");
  EXPECT_EQ(diagnosis({DType::boolean, {2}, {2, 0}}, {{{DType::boolean, {2}, {1, 0}}}}),
            "booleans added as bytes");
}

TEST(Diagnosis, NameNoMistakeForAnArbitraryError) {
  EXPECT_EQ(diagnosis({DType::f32, {1}, {0x7f800000}}, {{{DType::f32, {1}, {0x7f7fffff}}}}),
            "elements infinite");
  EXPECT_EQ(diagnosis(numbers({12, 22}), sum_of({numbers({1, 2}), numbers({10, 20})}, numbers({11, 22}))),
            "none");
}

TEST(Diagnosis, SeeAViewReadAsIfItWereContiguous) {
  const Tensor value{DType::f32, {2, 3}, numbers({1, 2, 3, 4, 5, 6}).elements};
  const Tensor in_memory{DType::f32, {2, 3}, numbers({1, 4, 2, 5, 3, 6}).elements};
  EXPECT_EQ(diagnosis(in_memory, {{value}}, {{"input", lay_out(value, Layout::transposed, 0)}}),
            "strides ignored");
  EXPECT_EQ(diagnosis(in_memory, {{value}}, {{"input", lay_out(value, Layout::contiguous, 0)}}),
            "elements misplaced");
}

// In bf16, 256 + 1 rounds back to 256, so the sum is 258 only if the two ones meet first.
TEST(Order, IsTheOneThatGivesTheBits) {
  const auto bf16 = [](const Indices& values) { return numbers(values, DType::bf16); };
  const std::vector<Tensor> terms = {bf16({256, 1}), bf16({1, 1}), bf16({1, 256})};
  const Expected expected{legal_reductions(ReduceOp::sum, terms), true, terms};
  EXPECT_EQ(order_that_gives(bf16({258, 256}), expected), "(2+1)+0");
  EXPECT_EQ(order_that_gives(bf16({256, 258}), expected), "(1+0)+2");
  EXPECT_EQ(order_that_gives(bf16({258, 258}), expected), "(0+2)+1 in f32");
  EXPECT_EQ(order_that_gives(bf16({3}), {{bf16({3})}, true, {bf16({1}), bf16({2})}}), "");
}

TEST(Hang, SaysWhichRankWaitsWhere) {
  const std::string stacks =
      "Thread 0x1 (most recent call first):\n  File \"/a/threading.py\", line 9 in wait\n\n"
      "Current thread 0x2 (most recent call first):\n  File \"/a/c10d.py\", line 12 in all_reduce\n  File "
      "\"<case>\", line 1 in <module>\n";
  const Reply waiting{.outcome = Outcome::silent, .origin = innermost_frame(stacks)};
  EXPECT_EQ(judge({{{}, {}}}, {waiting, {Outcome::returned}}).result.origin,
            "rank 0 waits in all_reduce (c10d.py:12); rank 1 has returned");
}

}  // namespace
}  // namespace rankdiff
