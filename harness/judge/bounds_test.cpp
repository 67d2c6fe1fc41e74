#include "harness/judge/bounds.h"

#include <gmock/gmock.h>

#include "cases/generate/tiers.h"
#include "cases/known/entries.h"
#include "cases/suites/catalog.h"
#include "harness/judge/judge.h"
#include "reference/numbers/testing.h"

namespace rankdiff {
namespace {

// The bounds that hold if a rank has `actual` where it should have the sum of two ranks' inputs.
Strings bounds_on_sum(const Tensor& actual, Layout layout = Layout::contiguous) {
  const std::vector<Tensor> terms = {numbers({1, 2}), numbers({100, 200})};
  const Plan plan{{{{"input", lay_out(terms[0], layout, 0)}}, {{"input", lay_out(terms[1], layout, 1)}}}};
  return bounds_of({actual, {{numbers({101, 202})}, true, terms}}, plan, {1}, false);
}

TEST(Bounds, ASumOfMisplacedTermsIsToldFromItsNeighbours) {
  const auto reduced = testing::Contains("elements reduced from other places");
  EXPECT_THAT(bounds_on_sum(numbers({101, 201})), reduced);
  EXPECT_THAT(bounds_on_sum(numbers({101, 203})), testing::Not(reduced));
}

// The second element in memory is a gap, which holds guard bytes.
TEST(Bounds, ASumInTheOrderOfMemoryMayHoldGuardBytes) {
  const auto gap = [](int rank) {
    return read_densely(lay_out(numbers({0, 0}), Layout::strided, rank)).value_or(Tensor{});
  };
  const auto in_order = testing::Contains("elements taken in the order of memory");
  EXPECT_THAT(bounds_on_sum(reduce(ReduceOp::sum, {gap(0), gap(1)}), Layout::strided), in_order);
  EXPECT_THAT(bounds_on_sum(numbers({101, 201}), Layout::strided), testing::Not(in_order));
}

TEST(Bounds, AGradientMayBeAProductWithGuardBytes) {
  const Tensor gap = read_densely(lay_out(numbers({0, 0}), Layout::strided, 0)).value_or(Tensor{});
  const double guard = decode(DType::f32, gap.elements[1]);
  const auto bounds = [&](double factor) {
    return bounds_on_sum(filled(DType::f32, {2}, encode(DType::f32, 2 * guard * factor)), Layout::strided);
  };
  const auto product = testing::Contains("elements a product of values in memory");
  EXPECT_THAT(bounds(100), product);
  EXPECT_THAT(bounds(99), testing::Not(product));
}

TEST(Bounds, OnlyALargeIntegerCanBeOffByThePrecisionOfF32) {
  const auto bounds = [](std::int64_t seen, std::int64_t right) {
    const auto whole = [](std::int64_t n) { return filled(DType::i32, {1}, from_integer(DType::i32, n)); };
    return bounds_of({whole(seen), {{whole(right)}}}, {}, {0}, false);
  };
  const auto close = testing::Contains("elements within the precision of f32");
  EXPECT_THAT(bounds(58485380, 58485382), close);
  EXPECT_THAT(bounds(58485300, 58485382), testing::Not(close));
  EXPECT_THAT(bounds(380, 381), testing::Not(close));
}

TEST(Bounds, AWrongGlobalShapeHidesNoWrongValue) {
  const Plan plan{
      {{}}, {}, {{"output", "L5", LogicalCheck{ascending_mesh({1}), {Shard{0}}, {false}, {{numbers({3})}}}}}};
  const Value value{lay_out(numbers({12345}), Layout::contiguous, 0),
                    GlobalLayout{DType::f32, {2}, {1}, "S0"}};
  EXPECT_THAT(judge(plan, {{Outcome::returned, {{"output", value}}}}).result.signs,
              testing::ElementsAre("wrong shape in output", testing::StartsWith("wrong values in output")));
}

// What the first rank that a check concerns must hold, if that is a tensor.
std::optional<Expected> first_part(const Check& check) {
  if (const auto* local = std::get_if<LocalCheck>(&check.what)) return local->value;
  if (const auto* label = std::get_if<LabelCheck>(&check.what)) return Expected{{label->value.locals[0]}};
  const auto* logical = std::get_if<LogicalCheck>(&check.what);
  if (logical == nullptr) return std::nullopt;
  return part_of(logical->value,
                 region_of(logical->value.alternatives[0].shape, logical->mesh, logical->placements, 0));
}

// The signs of the case, with each of its tensors in turn filled with 12345. A byte cannot hold that number,
// and among a few hundred bytes every value occurs.
Strings signs_of_garbage(const Case& c, const Conventions& conventions) {
  const Plan plan = c.suite().plan(c, conventions);
  Strings signs;
  Strings seen;
  for (const Check& check : plan.checks) {
    const std::optional<Expected> expected = first_part(check);
    if (!expected || contains(seen, stem_of(check.name))) continue;
    seen.push_back(stem_of(check.name));
    const Tensor& right = expected->alternatives[0];
    if (right.elements.empty() || format_of(right.dtype).bytes == 1) continue;
    const Tensor garbage = filled(right.dtype, right.shape, from_integer(right.dtype, 12345));
    signs.push_back("wrong values in " + seen.back() + ": " +
                    join(diagnoses_of({garbage, *expected}, plan, check.name), ", "));
  }
  return signs;
}

TEST(ShippedDefects, ClaimNoOutputThatIsFilledWithGarbage) {
  constexpr int kCasesAnEntry = 60;
  std::map<std::string, int> tried;
  for (const Suite& suite : suites()) {
    std::vector<const KnownDefect*> entries;
    for (const KnownDefect& defect : shipped_defects()) {
      if (contains(defect.suites, suite.name) && std::ranges::count(defect.statuses, Status::mismatch) > 0)
        entries.push_back(&defect);
    }
    if (entries.empty()) continue;
    std::vector<Case> cases =
        listed_cases(suite, Tier::nightly, {1, 2, 3, 4}, std::nullopt, {{suite.name, ""}});
    std::ranges::reverse(cases);  // the random samples come last, and vary the most
    std::map<std::string, int> counts;
    for (const Case& c : cases) {
      Traits traits = c.traits();
      traits["backend"] = "gloo";
      if (traits.contains("elements") && std::stoll(traits["elements"]) > 20000) continue;
      for (const KnownDefect* defect : entries) {
        if (!defect->covers(traits) || ++counts[defect->id] > kCasesAnEntry) continue;
        for (const std::string& sign :
             signs_of_garbage(c, {.api = defect->drivers[0] == "paddle" ? Api::paddle : Api::torch})) {
          EXPECT_FALSE(defect->shows(Status::mismatch, sign, traits))
              << defect->id << " claims " << c.id() << "\n"
              << sign;
          ++tried[defect->id];
        }
      }
    }
  }
  EXPECT_GE(tried["in_place_ignores_strides"], 30);
  EXPECT_GE(tried["mesh_rank_order"], 200);
}

}  // namespace
}  // namespace rankdiff
