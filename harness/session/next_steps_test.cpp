#include "harness/session/next_steps.h"

#include <gmock/gmock.h>

#include <set>

#include "cases/suites/catalog.h"
#include "harness/session/known.h"
#include "harness/session/public_text.h"
#include "matrix/os/process.h"
#include "reports/analysis/analysis.h"

namespace rankdiff {
namespace {

using Verdicts = std::function<Result(const Case&)>;

// Some collectives, which all pass on the build "old".
rankdiff::Run upgrade_with(const Verdicts& verdict) {
  static const Strings ids = [] {
    Strings all;
    for (const char* op : {"all_reduce", "broadcast", "all_gather"})
      for (const char* dtype : {"f32", "bf16", "i32", "f64"})
        for (const char* more : {"", "/async=1", "/group=sub", "/async=1/group=sub"})
          for (const char* shape : {"2", "6", "4x4"})
            all.push_back(
                parse_case(join({"collective/world=3/op=", op, "/shape=", shape, "/dtype=", dtype, more}, ""))
                    .id());
    return all;
  }();
  rankdiff::Run run{.complete = true};
  for (const bool is_new : {false, true}) {
    CellResults& entry = run.cells.emplace_back(
        CellResults{{{is_new ? "new" : "old", "2.0.0", "", "", is_new}, "torch", "gloo", 3}});
    for (const std::string& id : ids) {
      Result result = is_new ? verdict(parse_case(id)) : Result{.status = Status::pass};
      std::tie(result.case_id, result.cell) = std::pair(id, entry.cell.id());
      entry.results.put(result);
    }
  }
  analyse(run, {}, report_context_of({}));
  return run;
}

std::set<std::string> failing_cases(const rankdiff::Run& run) {
  std::set<std::string> ids;
  for (const Finding& finding : run.findings) {
    if (blocks(run, finding, {})) ids.insert(finding.case_ids.begin(), finding.case_ids.end());
  }
  return ids;
}

void expect_exact_waivers(const Verdicts& verdict, std::size_t least_findings) {
  rankdiff::Run run = upgrade_with(verdict);
  add_next_steps(run, {}, "run");
  ASSERT_GE(run.findings.size(), least_findings);
  for (const Finding& finding : run.findings) {
    rankdiff::Run waived = run;
    const DefectList list = load_defects({{"waivers.toml", finding.next.waiver, true}}, "2027-01-01");
    match_again(waived, list);
    analyse(waived, {}, report_context_of(list));
    std::set<std::string> left = failing_cases(run);
    for (const std::string& id : finding.case_ids) left.erase(id);
    EXPECT_EQ(failing_cases(waived), left) << finding.next.waiver;
  }
}

Result error_saying(const std::string& symptom) { return {.status = Status::error, .symptom = symptom}; }

TEST(Waivers, OneSymptomWithTwoCausesGetsTwoWaivers) {
  expect_exact_waivers(
      [](const Case& c) {
        const bool fails =
            c["op"] == "broadcast" ? c.flag("async") : c["op"] == "all_reduce" && c["dtype"] == "bf16";
        return fails ? error_saying("KeyError: \"a\\b\" \x1b\xe2\x80\xae'") : Result{.status = Status::pass};
      },
      2);
}

TEST(Waivers, ASymptomThatHoldsAnothersStaysOut) {
  expect_exact_waivers(
      [](const Case& c) {
        const std::uint64_t lot = stable_hash(c.id()) / 64 % 9;
        if (c["op"] != "all_reduce" || lot > 5) return Result{.status = Status::pass};
        return error_saying(lot < 3 ? "RuntimeError: no" : "RuntimeError: no memory");
      },
      2);
}

TEST(NextSteps, ACommandGivesTheShellItsWordsAsTheyWere) {
  rankdiff::Run run = upgrade_with(
      [](const Case& c) { return c.flag("async") ? error_saying("E") : Result{.status = Status::pass}; });
  const std::string odd = "/a b/it's $(false); `x`/python";
  std::vector<Provided> installed = {{{.python = odd}},
                                     {parse_build_flag("torch --index-url https://me:hunter2@host/x")}};
  installed[1].source.python = "/cache/python";
  run.flags = flags_of({}, run, installed);
  add_next_steps(run, {}, "my run");
  const auto words_of = [](const std::string& command) {
    return split(run_to_end({"sh", "-c", "printf '%s|' " + command}).output, '|');
  };
  EXPECT_EQ(words_of(run.rerun), (Strings{"rankdiff", "run", "--rerun", "my run", "--python", "old=" + odd,
                                          "--python", "new=/cache/python", ""}));
  EXPECT_THAT(words_of(run.findings.at(0).next.bisect), testing::Contains("old=" + odd));
}

TEST(NextSteps, ReleasesOfOneIndexAreBisectedThere) {
  rankdiff::Run run = upgrade_with([](const Case&) { return error_saying("E"); });
  run.cells[1].cell.build.version = "2.3.0+cpu";
  run.flags = flags_of(
      {}, run, {{parse_build_flag("conda:pytorch==2.0.0")}, {parse_build_flag("conda:pytorch==2.3.0")}});
  add_next_steps(run, {}, "run");
  EXPECT_THAT(run.findings.at(0).next.bisect,
              testing::EndsWith(" --releases conda:pytorch --good 2.0.0 --bad 2.3.0"));
}

TEST(PublicText, HasNoFolderAndNoSecret) {
  ::setenv("RANKDIFF_TEST_TOKEN", "hunter2hunter2", 1);
  EXPECT_EQ(
      public_text(
          "  File \"/home/a b/env/site-packages/torch/x.py\", line 3\n"
          "no file /home/me/data/w.pt (/srv/me/lib.so), key hunter2hunter2 at https://me:pw@host/t0k3n\n"
          "3/4 of </b> in collective/op=a/shape=1"),
      "  File \"torch/x.py\", line 3\n"
      "no file w.pt (lib.so), key $RANKDIFF_TEST_TOKEN at https://host/...\n"
      "3/4 of </b> in collective/op=a/shape=1");
  ::unsetenv("RANKDIFF_TEST_TOKEN");
  EXPECT_EQ(public_script("patch = runpy.run_path('/home/me/p.py')\nseen['/a/b'] = 1"),
            "patch = runpy.run_path('./p.py')\nseen['/a/b'] = 1");
}

TEST(PublicText, HidesEachSecretWholeWhateverItsName) {
  ::setenv("RANKDIFF_TEST_PASS", "hunter2", 1);
  ::setenv("RANKDIFF_TEST_APIKEY", "hunter2-and-more", 1);
  EXPECT_EQ(public_text("hunter2-and-more, hunter2"), "$RANKDIFF_TEST_APIKEY, $RANKDIFF_TEST_PASS");
  ::unsetenv("RANKDIFF_TEST_PASS");
  ::unsetenv("RANKDIFF_TEST_APIKEY");
}

}  // namespace
}  // namespace rankdiff
