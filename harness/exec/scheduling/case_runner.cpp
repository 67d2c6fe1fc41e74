#include "harness/exec/scheduling/case_runner.h"

#include <fmt/core.h>

#include "harness/judge/judge.h"
#include "harness/judge/picture.h"
#include "matrix/os/interrupt.h"

namespace rankdiff {
namespace {

// Every mesh adds Gloo threads that wake up to poll, so a group that has made many runs slowly.
constexpr std::size_t kMostSetups = 4;

constexpr double kKnownHangSeconds = 1;

bool is_violent(const Result& result) {
  return result.status == Status::crash || result.status == Status::timeout;
}

std::string kind_of(const Case& c, const Result& result) {
  if (!result.known.empty()) return result.known;
  return join(
      {c.suite().name, c.has("op") ? c["op"] : "", std::string(name_of(result.status)), result.symptom},
      "\n");
}

}  // namespace

bool BuildContext::is_sporadic(const Result& result) const {
  const auto defect = std::ranges::find(defects, result.known, &KnownDefect::id);
  return defect != defects.end() && defect->sporadic;
}

bool BuildContext::is_confirmed(const std::string& kind) const {
  const std::lock_guard lock(mutex_);
  return confirmed_.contains(kind);
}

void BuildContext::confirm(const std::string& kind) {
  const std::lock_guard lock(mutex_);
  confirmed_.insert(kind);
}

void BuildContext::remember(const Result& result, const std::shared_ptr<Strings>& history) {
  const std::lock_guard lock(mutex_);
  histories_[result.cell + " " + result.case_id] = {history, std::ssize(*history)};
}

Strings BuildContext::history_of(const Result& result) const {
  const std::lock_guard lock(mutex_);
  const auto found = histories_.find(result.cell + " " + result.case_id);
  if (found == histories_.end()) return {};
  const auto& [history, count] = found->second;
  return {history->begin(), history->begin() + count};
}

void BuildContext::keep_picture(const std::string& backend, const std::string& case_id, Picture picture) {
  const std::lock_guard lock(mutex_);
  pictures_[backend + " " + case_id] = std::move(picture);
}

Picture BuildContext::picture_of(const std::string& backend, const std::string& case_id) const {
  const std::lock_guard lock(mutex_);
  const auto found = pictures_.find(backend + " " + case_id);
  return found == pictures_.end() ? Picture() : found->second;
}

Result CaseRunner::run(const Case& c) {
  if (is_user_case(c.id())) return run_user_case(c);
  Result first = run_once(c, build_.timeout);
  if (is_failure(first.status) && first.known.empty()) build_.remember(first, history_);
  history_->push_back(c.id());
  if (!is_failure(first.status) || (!is_violent(first) && build_.is_confirmed(kind_of(c, first))))
    return first;

  const auto run_alone = [&] {
    group_.reset();
    Result result = run_once(c, build_.timeout);
    history_->push_back(c.id());
    return result;
  };
  Result alone = run_alone();
  // The machine itself may have struck that attempt, so another failure stands only if it comes twice.
  if (is_failure(alone.status) && alone.status != first.status) first = std::exchange(alone, run_alone());
  if (is_failure(alone.status)) build_.confirm(kind_of(c, alone));
  if (build_.is_sporadic(first)) return is_failure(alone.status) ? alone : first;
  if (build_.is_sporadic(alone)) return first;
  // Where two known defects meet in one case, either may strike first.
  const bool are_known = !alone.known.empty() && !first.known.empty();
  if (alone.status != first.status && !are_known)
    alone.flaky = fmt::format("{}: {}", name_of(first.status), first.symptom);
  return alone;
}

bool CaseRunner::is_known_to_hang(const Case& c) const {
  return std::ranges::any_of(build_.defects, [&](const KnownDefect& defect) {
    return defect.statuses == std::vector{Status::timeout} &&
           (defect.drivers.empty() || contains(defect.drivers, cell_.driver)) &&
           defect.affects(cell_.build) && defect.covers(cell_.with_traits(c.traits()));
  });
}

// U2. Each attempt has a group to itself, since the user's code may leave anything behind.
Result CaseRunner::run_user_case(const Case& c) {
  group_.reset();
  BuildContext second(build_.second_server != nullptr ? *build_.second_server : build_.server, build_.timeout,
                      build_.defects);
  std::vector<Result> attempts;
  for (BuildContext* context : {&build_, &second, &second})
    attempts.push_back(CaseRunner(*context, cell_).run_once(c, build_.timeout));
  std::stable_partition(attempts.begin(), attempts.end(),
                        [](const Result& attempt) { return attempt.status == Status::pass; });
  Result result = attempts[0];
  for (const Result& other : attempts) {
    if (other.status != result.status)
      result.flaky = fmt::format("{}: {}", name_of(other.status), other.symptom);
    if (other.status == result.status && other.digest != result.digest)
      result.flaky = "pass: " + first_change(other, result);
  }
  return result;
}

// T4. The earlier build saves anew for each attempt, so that shrinking and --resume need nothing kept.
Result CaseRunner::run_after_earlier_build(const Case& c, double timeout) {
  const auto noted = [](Result result, const std::string& note) {
    result.detail += (result.detail.empty() ? "" : "\n") + note;
    return result;
  };
  std::string handover = build_.server.new_store();
  if (build_.earlier == nullptr)
    return noted(attempt(c, timeout, handover),
                 "no build comes before this one, so it saved the checkpoint itself");

  const std::string saver = build_.earlier->server.probe().build.versions() + ", the build before this one";
  Result saved = run_on_earlier_build(c, handover);
  if (is_failure(saved.status)) saved = run_on_earlier_build(c, handover = build_.server.new_store());
  if (saved.status == Status::pass)
    return noted(attempt(c, timeout, handover), "the checkpoint was saved by " + saver);

  // A fault of this build's own still shows, but a round trip is no evidence for T4.
  Result alone = attempt(c, timeout, build_.server.new_store());
  if (alone.status != Status::pass) return alone;
  const std::string lack = "no checkpoint could be had from " + saver;
  if (saved.status == Status::skipped)
    return {.case_id = c.id(),
            .cell = cell_.id(),
            .status = Status::skipped,
            .detail = lack + ": " + saved.detail};
  return noted({c.id(), cell_.id(), Status::unsupported, "", lack, lack}, saved.detail);
}

Result CaseRunner::run_on_earlier_build(const Case& c, const std::string& handover) {
  if (cell_.on_gpu()) group_.reset();  // groups never share a GPU
  Cell cell = cell_;
  cell.build = build_.earlier->server.probe().build;
  try {
    return CaseRunner(*build_.earlier, cell).attempt(c, build_.timeout, handover);
  } catch (const RunError& error) {  // it may lack the backend, which must not cost this build its cell
    throw_if_interrupted();
    return {.status = Status::skipped, .detail = error.what()};
  }
}

Result CaseRunner::attempt(const Case& c, double timeout, const std::string& handover) {
  const Conventions conventions = build_.server.driver().conventions(cell_.backend);
  const Plan plan = c.suite().plan(c, conventions);
  const Program program = program_for(build_.server.driver(), c, plan, conventions, handover);
  if (program.hands_over && handover.empty()) return run_after_earlier_build(c, timeout);
  if (!program.missing.empty())
    return {c.id(), cell_.id(), Status::unsupported, "", program.missing, program.missing};
  if (!program.package.empty() && !cell_.build.packages.contains(program.package)) {
    return {.case_id = c.id(),
            .cell = cell_.id(),
            .status = Status::skipped,
            .detail = fmt::format("the build has no {0}; add it with 'pip install {0}', or name it in the "
                                  "build, as in --build \"torch {0}\"",
                                  program.package)};
  }
  if (setups_.size() >= kMostSetups && !setups_.contains(program.setup)) group_.reset();
  const bool is_first = !group_;
  RankGroup& group = group_ ? *group_ : start_group();
  setups_.insert(program.setup);

  std::vector<Frame> requests;
  for (int rank = 0; rank < c.world(); ++rank)
    requests.push_back(encode_request(build_.server.driver(), program, plan, rank));
  const auto defect_behind = [&](const Result& failure) {
    return explain_failure(build_.defects, failure, cell_.with_traits(c.traits()), cell_.build);
  };
  const auto is_known = [&](const std::string& sign) {
    return defect_behind({.status = Status::mismatch, .symptom = sign}) != nullptr;
  };
  if (is_known_to_hang(c)) timeout = std::min(timeout, kKnownHangSeconds);
  const std::vector<Reply> replies = group.exchange(requests, timeout * program.slowness);
  auto [result, spoils_group] = judge(plan, replies, is_known);
  if (is_first && result.status == Status::mismatch)
    build_.keep_picture(cell_.backend, c.id(), draw_picture(plan, replies));
  // An error of CUDA or NCCL sticks to the process or the communicator.
  const bool may_stick =
      cell_.on_gpu() && (mentions(result.detail, "CUDA error") || mentions(result.detail, "NCCL error"));
  if (spoils_group || program.may_corrupt || may_stick || !group.alive() ||
      (program.leaves_messages && result.status != Status::pass))
    group_.reset();

  result.case_id = c.id();
  result.cell = cell_.id();
  if (const KnownDefect* defect = result.status == Status::pass ? nullptr : defect_behind(result))
    result.known = defect->id;
  return result;
}

RankGroup& CaseRunner::start_group() {
  setups_.clear();
  history_ = std::make_shared<Strings>();
  try {
    return group_.emplace(build_.server, cell_);
  } catch (const RunError&) {
    throw_if_interrupted();
    return group_.emplace(build_.server, cell_);  // once more, lest one mishap cost the cell
  }
}

}  // namespace rankdiff
