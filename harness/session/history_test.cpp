#include "harness/session/history.h"

#include <gmock/gmock.h>

#include "cases/model/text.h"
#include "reports/store/stored_json.h"

namespace rankdiff {
namespace {

constexpr ExitCode kGood = ExitCode::ok;
constexpr ExitCode kBroken = ExitCode::failures;

class Nights : public testing::Test {
 protected:
  // On that day of January 1970. Without a code, the run is killed.
  fs::path add(int day, std::optional<ExitCode> code, std::optional<int> keep = 100,
               const char* selection = "all", bool gates = true) {
    History history(folder());
    history.begin(selection, (day - 1) * 86400);
    fs::path night = history.folder_of(history.nights().back());
    fs::create_directories(code ? night / "repro" : night);
    write_file(night / "report.json",
               report_of({.cells = {{{{.label = "a", .gates = gates}, "torch", "gloo"}}}}));
    write_file(night / "results.jsonl", "");
    if (!code) return night;
    write_file(night / "repro/script.py", "");
    history.finish(*code);
    history.prune(keep);
    return night;
  }

  [[nodiscard]] std::string days() const {
    const History history(folder());
    Strings names;
    for (const Night& night : history.nights())
      names.push_back(night.name.substr(9, 1) + night.name.substr(15));
    return join(names, " ");
  }

  [[nodiscard]] std::string last_good(const char* selection = "all") const {
    return History(folder()).last_good(selection).value_or(Night{"none"}).name;
  }

  [[nodiscard]] fs::path folder() const { return scratch.path() / "history"; }

  TemporaryFolder scratch;
};

TEST_F(Nights, OnlyOneThatWasGatedAndExitedWithZeroIsGood) {
  add(1, kBroken);
  EXPECT_EQ(last_good(), "none");
  add(2, kGood);
  add(3, ExitCode::not_run);
  add(4, kGood, 100, "all", false);
  add(5, std::nullopt);
  EXPECT_EQ(last_good(), "1970-01-02T0000");
  EXPECT_FALSE(fs::exists(folder() / "latest"));
}

TEST_F(Nights, TheLastGoodOneOutlivesTheLimit) {
  const fs::path first = add(1, kGood, 2);
  add(2, kGood, 2);
  const fs::path killed = add(3, std::nullopt);
  for (const int day : {4, 5, 6}) add(day, kBroken, 2);
  EXPECT_EQ(days(), "2 5 6");
  EXPECT_FALSE(fs::exists(first));
  EXPECT_FALSE(fs::exists(killed));
  const fs::path last = add(7, kGood, 2);
  EXPECT_EQ(days(), "6 7");
  EXPECT_TRUE(fs::equivalent(folder() / "latest", last));
}

TEST_F(Nights, OneWithoutALimitKeepsTheLimitOfThoseBefore) {
  const auto count = [&] { return History(folder()).nights().size(); };
  for (int day = 1; day <= 31; ++day) add(day, kGood, 33);
  for (int day = 32; day <= 35; ++day) add(day, kGood, std::nullopt);
  EXPECT_EQ(count(), 33U);
  fs::remove(folder() / "keep.txt");
  add(36, kGood, std::nullopt);
  EXPECT_EQ(count(), 33U);
  add(37, kGood, 1);
  add(38, kGood, std::nullopt);
  EXPECT_EQ(count(), 2U);
}

TEST_F(Nights, AFewCasesDoNotReplaceTheBaselineOfAll) {
  add(1, kGood, 1);
  add(2, kGood, 1, "few");
  EXPECT_EQ(last_good(), "1970-01-01T0000");
  EXPECT_EQ(last_good("others"), "1970-01-02T0000");
}

TEST_F(Nights, KeepTheirOrderAndNamesWhateverTheClockSays) {
  add(9, kGood);
  for (int again = 0; again < 3; ++again) add(1, kGood, 1);
  EXPECT_EQ(days(), "1-3");
}

TEST_F(Nights, PruningLeavesWhatOthersWrote) {
  const fs::path annotated = add(1, kGood);
  write_file(annotated / "repro/notes.txt", "mine");
  const fs::path copy = folder() / "nights/1969-12-31T0000";
  const fs::path moved = add(2, kGood);
  fs::copy(moved, copy, fs::copy_options::recursive);
  fs::rename(moved, scratch.path() / "elsewhere");
  fs::create_directory_symlink(scratch.path() / "elsewhere", moved);
  add(3, kGood, 1);
  EXPECT_EQ(days(), "3");
  EXPECT_FALSE(fs::exists(annotated / "repro/script.py"));
  EXPECT_EQ(read_file(annotated / "repro/notes.txt"), "mine");
  EXPECT_TRUE(fs::exists(copy / "repro/script.py"));
  EXPECT_TRUE(fs::exists(moved / "repro/script.py"));
}

TEST_F(Nights, ResumingDoesNotAdoptWhatOthersWrote) {
  const fs::path night = add(1, std::nullopt);
  write_file(night / "notes.txt", "mine");
  {
    History history(folder());
    history.resume();
    write_file(night / "index.html", "");
    history.finish(kBroken);
    write_file(night / "report.json", report_of({.not_run = {"it was interrupted"}}));
    EXPECT_NO_THROW(history.resume());
    write_file(night / "report.json", report_of({.complete = true}));
    EXPECT_THROW(history.resume(), UsageError);
  }
  add(2, kGood, 1);
  EXPECT_FALSE(fs::exists(night / "index.html"));
  EXPECT_TRUE(fs::exists(night / "notes.txt"));
}

TEST_F(Nights, OneThatWasDeletedIsForgotten) {
  add(1, kGood);
  fs::remove_all(add(2, kGood));
  EXPECT_EQ(last_good(), "1970-01-01T0000");
}

TEST_F(Nights, AFolderThatIsBusyForeignOrDamagedIsRefused) {
  add(1, kGood);
  {
    const History busy(folder());
    EXPECT_THROW(History{folder()}, UsageError);
  }
  EXPECT_THROW(History{scratch.path()}, UsageError);
  write_file(folder() / "nights.tsv", read_file(folder() / "nights.tsv") + "../..\tall\t1\n");
  EXPECT_THROW(History{folder()}, UsageError);
}

}  // namespace
}  // namespace rankdiff
