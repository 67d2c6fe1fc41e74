#include "harness/exec/scheduling/attempts.h"

#include <gmock/gmock.h>

namespace rankdiff {
namespace {

const IsSporadic kNeverSporadic = [](const Result&) { return false; };

// A stand-in for ranks. `status_after` is given what they ran before, where "it" is the case itself.
std::string retried(Status first, const GroupHistory& history,
                    const std::function<Status(const Strings&)>& status_after) {
  const Retry retry = [&](Strings earlier, int attempts) {
    std::vector<Result> results;
    for (; attempts > 0; --attempts, earlier.emplace_back("it"))
      results.push_back({.status = status_after(earlier)});
    return results;
  };
  const Result result = retry_failure({.status = first}, history, retry, kNeverSporadic);
  return std::string(name_of(result.status)) + (result.flaky.empty() ? "" : ", flaky");
}

TEST(Attempts, WrongBitsOrAnExceptionOnceStand) {
  const auto passes = [](const Strings&) { return Status::pass; };
  EXPECT_EQ(retried(Status::mismatch, {}, passes), "mismatch, flaky");
  EXPECT_EQ(retried(Status::error, {{"a"}}, passes), "error, flaky");
  EXPECT_EQ(retried(Status::mismatch, {{"a", "b"}, {"b"}}, passes), "mismatch, flaky");
  EXPECT_EQ(retried(Status::crash, {}, [](const Strings&) { return Status::mismatch; }), "mismatch, flaky");
}

TEST(Attempts, ACrashOrATimeoutPassesOnlyIfItDoesNotRecur) {
  for (const Status loss : {Status::crash, Status::timeout}) {
    const std::string name(name_of(loss));
    EXPECT_EQ(retried(loss, {{"a"}}, [](const Strings&) { return Status::pass; }), "pass, flaky");
    EXPECT_EQ(retried(loss, {{"a"}}, [&](const Strings&) { return loss; }), name);
    EXPECT_EQ(
        retried(loss, {{"a"}}, [&](const Strings& before) { return before.empty() ? Status::pass : loss; }),
        name + ", flaky");
  }
}

TEST(Attempts, OnlyTheAfterEffectOfAReportedFailureIsForgiven) {
  const auto after_b = [](const Strings& before) {
    return contains(before, "b") ? Status::mismatch : Status::pass;
  };
  EXPECT_EQ(retried(Status::mismatch, {{"a", "b"}, {"b"}}, after_b), "pass, flaky");
  EXPECT_EQ(retried(Status::mismatch, {{"a", "b"}, {"a"}}, after_b), "mismatch, flaky");
  EXPECT_EQ(retried(Status::mismatch, {{"a", "b"}}, after_b), "mismatch, flaky");
  const auto every_third = [](const Strings& before) {
    return before.size() % 3 == 2 ? Status::mismatch : Status::pass;
  };
  EXPECT_EQ(retried(Status::mismatch, {{"a", "b"}, {"b"}}, every_third), "mismatch, flaky");
}

TEST(Attempts, AKnownDefectInOneDoesNotHideAnUnknownFailureInAnother) {
  const Result known{.status = Status::mismatch, .known = "k"};
  const Result unknown{.status = Status::error};
  EXPECT_EQ(settle({unknown, known}, kNeverSporadic).status, Status::error);
  EXPECT_EQ(settle({known, {.status = Status::crash}, {.status = Status::crash}}, kNeverSporadic).status,
            Status::crash);
  EXPECT_EQ(settle({known, {.status = Status::crash}, known}, kNeverSporadic).status, Status::mismatch);
}

}  // namespace
}  // namespace rankdiff
