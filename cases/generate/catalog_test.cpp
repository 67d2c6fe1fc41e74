#include "cases/suites/catalog.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "cases/core/notation.h"
#include "cases/generate/tiers.h"
#include "cases/model/testing.h"

namespace rankdiff {
namespace {

using testing::HasSubstr;

TEST(Catalog, PrintsTheCanonicalForm) {
  EXPECT_EQ(
      parse_case("redistribute/order=1/to=R,S1/dtype=f32/from=S0,Psum/shape=5x3/mesh=2x2/ranks=0,1,2,3").id(),
      "redistribute/mesh=2x2/shape=5x3/from=S0,Psum/to=R,S1/order=1");
  EXPECT_EQ(parse_case("to_local/mesh=2/shape=4x6/dtype=f32/from=S1/grad=Psum").id(),
            "to_local/mesh=2/shape=4x6/from=S1/grad=Psum");
  EXPECT_EQ(parse_case("collective/world=2/op=all_reduce/reduce=sum/dtype=bf16/shape=3x4/layout=transposed/"
                       "group=raw/entry=function")
                .id(),
            "collective/world=2/op=all_reduce/dtype=bf16/shape=3x4/layout=transposed/group=raw");
  EXPECT_EQ(parse_case("local_map/shape=04").id(), "local_map/mesh=2/shape=4/from=S0/to=S0");
}

TEST(Catalog, TakesTheFrameworksNamesOfTypes) {
  for (const auto& [typed, ours] : {std::pair<std::string, std::string>{"bfloat16", "bf16"},
                                    {"BF16", "bf16"},
                                    {"torch.float8_e4m3fn", "e4m3fn"},
                                    {"half", "f16"},
                                    {"float", "f32"},
                                    {"uint8", "u8"},
                                    {"int64", "i64"}})
    EXPECT_EQ(parse_case("collective/dtype=" + typed)["dtype"], ours);
}

TEST(Catalog, NamesTheCauseOfAMalformedId) {
  const std::vector<std::pair<std::string, std::string>> rows = {
      {"colective", "did you mean 'collective'?"},
      {"collective/dtpe=f32", "did you mean 'dtype'?"},
      {"collective/shape=3xx4", "bad value in shape=3xx4"},
      {"collective/shape=99999x99999", "multiply to more than"},
      {"collective/world=64/shape=8192x8192", "times its ranks is more than"},
      {"collective/world=4096/op=all_gather", "would take about"},
      {"collective/world=4096/op=all_reduce", "would take about"},
      {"redistribute/mesh=4096/shape=0x67108864", "would take about"},
      {"to_local/mesh=16/shape=8192x8192", "would take about"},
      {"collective/op=broadcast/root=2", "must be below 2"},
      {"collective/op=broadcast/reduce=max", "reduce=max does not apply to op=broadcast"},
      {"redistribute/mesh=2x2/from=S0", "one placement for each dimension"},
      {"redistribute/from=S2", "shards a dimension that shape=4x4 lacks"},
      {"redistribute/from=Pmedian", "'Pmedian' is not a placement"},
      {"redistribute/ranks=1,1", "each of 0 to 1 once"},
      {"redistribute/order=2/compile=aot_eager", "torch.compile has no double backward"},
      {"to_local/dynamic=1", "dynamic=1 does not apply to compile=none"},
      {"collective/compile=inductor", "compile=inductor does not apply to op=all_reduce with entry=function"},
      {"local_matmul/compile=aot_eager/warmup=placements", "needs a suite with the key from or to"},
      {"redistribute/dtype=i32/order=1", "no gradient"}};
  for (const auto& row : rows)
    EXPECT_THAT(complaint_of([&] { parse_case(row.first); }), HasSubstr(row.second));
}

// For each reason for a refusal: how many of the cases have it, and a hash of their ids.
class Refusals {
 public:
  void count(const Case& c, const Plan& plan, const char* where) {
    std::set<std::string> lines;
    for (const AllowedRefusal& allowed : plan.allowed_refusals) {
      lines.insert(fmt::format("{} may: {}{}{}", where, allowed.reason,
                               allowed.after.empty() ? "" : ", after " + allowed.after,
                               allowed.includes_lookup_errors ? ", also by a failed lookup" : ""));
    }
    if (!plan.must_refuse.empty()) lines.insert(fmt::format("{} must: {}", where, plan.must_refuse));
    for (const std::string& line : lines) {
      ++tallies_[line].first;
      tallies_[line].second += stable_hash(c.id());
    }
  }

  [[nodiscard]] std::string text() const {
    std::string text;
    for (const auto& [line, tally] : tallies_)
      text += fmt::format("{:5} {:08x} {}\n", tally.first, tally.second, line);
    return text;
  }

 private:
  std::map<std::string, std::pair<int, std::uint32_t>> tallies_;
};

// A suite's refusals.txt pins which cases of the base set may be refused, so that a wider permission shows in
// a diff.
void expect_pinned(const Suite& suite, const Refusals& refusals) {
  const std::string path = RANKDIFF_SOURCE_DIR "/cases/suites/" + suite.name + "/refusals.txt";
  std::ostringstream pinned;
  pinned << std::ifstream(path).rdbuf();
  if (pinned.str() == refusals.text()) return;
  const std::string fresh = std::filesystem::absolute(suite.name + ".refusals.txt");
  std::ofstream(fresh) << refusals.text();
  ADD_FAILURE() << "other cases may now be refused. If that is meant: mv " << fresh << " " << path;
}

TEST(Catalog, GeneratedIdsAreCanonicalCiteRulesThatExistAndKeepTheirRefusals) {
  std::set<std::string> written;
  std::ifstream specification(RANKDIFF_SOURCE_DIR "/docs/specification.md");
  for (std::string line; std::getline(specification, line);)
    written.insert(last_line(split(line + "|", '|')[1]));

  std::set<std::string> cited;
  for (const Suite& suite : suites()) {
    Refusals refusals;
    for (const Case& c : listed_cases(suite, Tier::smoke, {1, 2, 3, 4}, std::nullopt)) {
      ASSERT_EQ(parse_case(c.id()).id(), c.id());
      if (c.elements() > 10000) continue;
      for (const auto& [where, conventions] :
           {std::pair{"gloo", Conventions{}}, {"nccl", {"nccl"}}, {"paddle", {"gloo", Api::paddle}}}) {
        const Plan plan = suite.plan(c, conventions);
        ASSERT_TRUE(!plan.checks.empty() || !plan.must_refuse.empty()) << c.id();
        for (const Check& check : plan.checks) cited.insert(check.rule);
        for (const AllowedRefusal& allowed : plan.allowed_refusals)
          cited.insert(split(allowed.reason, ':')[0]);
        if (!plan.must_refuse.empty()) cited.insert(split(plan.must_refuse, ':')[0]);
        refusals.count(c, plan, where);
      }
    }
    expect_pinned(suite, refusals);
  }
  EXPECT_THAT(cited, testing::IsSubsetOf(written));
}

TEST(Catalog, SmokeDifferentiatesEveryCollectiveThatReturnsItsResult) {
  std::map<std::string, bool> is_differentiated;
  for (const Case& c :
       listed_cases(suite_named("collective"), Tier::smoke, {3}, std::nullopt, {{"collective", ""}})) {
    if (c["entry"] == "functional" || c["entry"] == "nn")
      is_differentiated[c["entry"] + " " + c["op"]] |= c["order"] == "1";
  }
  EXPECT_THAT(is_differentiated, testing::Contains(testing::Key("functional broadcast")));
  EXPECT_THAT(is_differentiated, testing::Each(testing::Pair(testing::_, true)));
}

std::string inputs_of(const Plan& plan) {
  std::string bytes;
  for (const std::vector<Buffer>& buffers : plan.buffers) {
    for (const Buffer& buffer : buffers) bytes += buffer.name + buffer.view.storage;
  }
  const auto source = plan.arguments.find("source");
  return source == plan.arguments.end() ? bytes : bytes + std::get<std::string>(source->second.value);
}

std::string bytes_of(const std::vector<Tensor>& tensors) {
  std::string text;
  for (const Tensor& tensor : tensors) {
    text += spell(tensor.dtype) + spell_shape(tensor.shape);
    for (const Bits element : tensor.elements) text += " " + std::to_string(element);
  }
  return text;
}

std::string expectation_of(const Plan& plan) {
  std::string text = plan.must_refuse.empty() ? "" : "refused";
  for (const Check& check : plan.checks) {
    text += "\n" + check.name + check.rule;
    if (const auto* local = std::get_if<LocalCheck>(&check.what))
      text += std::to_string(local->rank) + bytes_of(local->value.alternatives);
    if (const auto* logical = std::get_if<LogicalCheck>(&check.what))
      text += spell(logical->placements) + bytes_of(logical->value.alternatives);
    if (const auto* label = std::get_if<LabelCheck>(&check.what))
      text += spell(label->value.placements) + bytes_of(label->value.locals);
    if (const auto* fact = std::get_if<FactCheck>(&check.what)) text += fact->value;
  }
  return text;
}

// Each line of a suite's pinned.txt has a hash of a case's inputs, one of its expectation, and its id. The
// first never changes: new inputs get a new `values=` name. The second changes only with a revision of the
// rules.
TEST(Catalog, ReleasedIdsKeepTheirInputsAndExpectations) {
  for (const Suite& suite : suites()) {
    std::ifstream pinned(RANKDIFF_SOURCE_DIR "/cases/suites/" + suite.name + "/pinned.txt");
    int count = 0;
    for (std::string line; std::getline(pinned, line); ++count) {
      const Case c = parse_case(split(line, ' ').back());
      const Plan plan = suite.plan(c, {});
      EXPECT_EQ(
          fmt::format("{} {} {}", stable_hash(inputs_of(plan)), stable_hash(expectation_of(plan)), c.id()),
          line);
    }
    const bool has_cases =
        !listed_cases(suite, Tier::smoke, {1, 2}, std::nullopt, {{suite.name, ""}}).empty();
    EXPECT_TRUE(count > 0 || !has_cases) << "pin a few ids of " << suite.name;
  }
}

}  // namespace
}  // namespace rankdiff
