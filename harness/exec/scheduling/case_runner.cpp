#include "harness/exec/scheduling/case_runner.h"

#include <fmt/core.h>

#include <fstream>

#include "cases/known/suspicions.h"
#include "cases/suites/catalog.h"
#include "cases/suites/user/plan.h"
#include "harness/judge/judge.h"
#include "harness/judge/picture.h"
#include "harness/judge/twin.h"
#include "matrix/os/interrupt.h"

namespace rankdiff {
namespace {

// Every mesh adds Gloo threads that wake up to poll, so a group that has made many runs slowly. On
// NCCL a new group costs seconds, and meshes share their communicators.
constexpr std::size_t kMostSetups = 4;

// The framework's caches grow with every case, and so does the history that a failure may have to replay.
constexpr int kMostCasesOnAGroup = 4000;

constexpr double kKnownHangSeconds = 1;

bool is_attempt(Step step) { return step != Step::twin && step != Step::on_earlier_build; }

std::string kind_of(const Case& c, const Result& result) {
  if (!result.known.empty()) return result.known;
  return join({c.suite().name, c.subject(), std::string(name_of(result.status)), result.symptom}, "\n");
}

}  // namespace

Plan CaseRunner::plan_of(const Case& c) const {
  const OwnCases& own = build_.server.probe().user_cases;
  if (own.contains(c.id())) return plan_of_own_case(c, own.at(c.id()));
  return c.suite().plan(c, build_.server.driver().conventions(cell_.backend));
}

IsSporadic CaseRunner::sporadic_test() const {
  return [this](const Result& result) { return build_.is_sporadic(result); };
}

Result CaseRunner::run(const Case& c) {
  Result result = run_until_settled(c);
  if (cell_.tracing.functions && result.status != Status::skipped)
    result.entered = build_.first_entered(std::exchange(entered_, {}), is_user_case(c.id()));
  return result;
}

Result CaseRunner::run_until_settled(const Case& c) {
  if (!cell_.on_gpu() && cases_on_group_ >= kMostCasesOnAGroup) group_.reset();
  // Where there is a GPU, that import might start CUDA, and the server could then fork no more ranks.
  if (c.gives("compile") && build_.server.probe().gpus == 0) {
    build_.server.ask_for_compiler();
    if (group_ && !group_->has_compiler()) group_.reset();
  }
  const Plan plan = plan_of(c);
  Result result = carry_out(c, plan, build_.timeout);
  if (std::ranges::count_if(plan.steps, is_attempt) > 1) return result;  // it has been repeated already
  if (is_failure(result.status) && result.known.empty()) build_.remember(result, history_);
  if (is_failure(result.status) &&
      (is_crash_or_timeout(result) || !build_.is_confirmed(kind_of(c, result)))) {
    const Retry retry = [&](const Strings& earlier, int count) {
      group_.reset();
      for (const std::string& id : earlier) run_once(parse_case(id), build_.timeout);
      std::vector<Result> attempts;
      while (std::ssize(attempts) < count) attempts.push_back(carry_out(c, plan, build_.timeout));
      if (!earlier.empty() || count > 1) group_.reset();  // its history is not on record
      return attempts;
    };
    result = retry_failure(result, GroupHistory(*history_), retry, sporadic_test());
    if (is_failure(result.status) && result.flaky.empty()) build_.confirm(kind_of(c, result));
  }
  history_->cases.push_back(c.id());
  if (is_failure(result.status)) history_->failed.push_back(c.id());
  return result;
}

bool CaseRunner::is_known_to_hang(const Case& c) const {
  return std::ranges::any_of(build_.defects, [&](const KnownDefect& defect) {
    return defect.statuses == std::vector{Status::timeout} &&
           (defect.drivers.empty() || contains(defect.drivers, cell_.driver)) &&
           defect.affects(cell_.build) && defect.covers(cell_.with_traits(c.traits()));
  });
}

Result CaseRunner::carry_out(const Case& c, Plan plan, double timeout) {
  Handover handover;
  Strings dispatched;
  std::vector<Result> attempts;
  for (const Step step : std::vector(plan.steps)) {
    if (step == Step::twin) {
      const std::variant<Reply, Result> outcome = run_twin(c, plan, timeout);
      if (const Result* failure = std::get_if<Result>(&outcome)) return *failure;
      plan = with_twin(plan, std::get<Reply>(outcome));
      dispatched = std::get<Reply>(outcome).dispatched;
    } else if (step == Step::on_earlier_build) {
      handover = hand_over(c, plan);
    } else if (step == Step::on_live_ranks) {
      attempts.push_back(run_on_ranks(c, plan, timeout, handover.folder));
    } else if (step == Step::beside_whole_model) {
      group_.reset();
      attempts.push_back(run_beside_whole_model(c, plan, timeout));
    } else if (step == Step::on_new_ranks && twin_check_of(plan) != nullptr) {
      group_.reset();
      attempts.push_back(run_on_ranks(c, plan, timeout, handover.folder));
      takes_only_twins_ = true;
    } else {
      group_.reset();
      const bool is_second = step == Step::in_new_interpreter && build_.second_server != nullptr;
      BuildContext second(is_second ? *build_.second_server : build_.server, build_.timeout, build_.defects);
      second.run_folder = build_.run_folder;
      CaseRunner apart(is_second ? second : build_, cell_, listener_);
      attempts.push_back(apart.run_on_ranks(c, plan, timeout, handover.folder));
      entered_.merge(apart.entered_);
    }
  }
  Result result = attempts.size() == 1 ? std::move(attempts[0]) : settle(attempts, sporadic_test());
  if (handover.instead_of_pass && result.status == Status::pass) return *handover.instead_of_pass;
  if (!handover.note.empty()) result.detail += (result.detail.empty() ? "" : "\n") + handover.note;
  result.dispatched = std::move(dispatched);
  return result;
}

std::variant<Reply, Result> CaseRunner::run_twin(const Case& c, const Plan& plan, double timeout) {
  const Driver& driver = build_.server.driver();
  Program program = driver.program({c, driver.conventions(cell_.backend), plan.arguments});
  program.function = "twin";
  std::vector<Reply> replies = exchange(c, program, plan, timeout, "");
  if (replies[0].outcome == Outcome::returned) return std::move(replies[0]);
  group_.reset();
  Result result = judge(plan, replies, nullptr).result;
  result.case_id = c.id();
  result.cell = cell_.id();
  if (is_failure(result.status)) result.symptom += ", in one process";
  const KnownDefect* defect =
      explain_failure(build_.defects, result, cell_.with_traits(c.traits()), cell_.build);
  if (defect != nullptr && defect->waives) result.known = defect->id;
  return result;
}

std::vector<Reply> CaseRunner::exchange(const Case& c, const Program& program, const Plan& plan,
                                        double timeout, const std::string& shared_folder) {
  if (!cell_.on_gpu() && setups_.size() >= kMostSetups && !setups_.contains(program.setup)) group_.reset();
  if (takes_only_twins_ && program.function != "twin") group_.reset();
  RankGroup& group = group_ ? *group_ : start_group();
  setups_.insert(program.setup);
  std::vector<Frame> requests;
  for (int rank = 0; rank < cell_.world; ++rank)
    requests.push_back(encode_request(build_.server.driver(), program, plan, rank, shared_folder));
  std::vector<Reply> replies =
      group.exchange(requests, plan.timeout > 0 ? plan.timeout : timeout * plan.slowness);
  for (const Reply& reply : replies) entered_.insert(reply.entered.begin(), reply.entered.end());
  if (plan.keeps_logs) keep_logs(c, group.finish(), program.function);
  return replies;
}

fs::path CaseRunner::logs_of(const Case& c) const {
  return fs::path("logs") / fmt::format("{}-{}", c.subject(), c["mesh"]) /
         fmt::format("{}-{}", cell_.build.label, cell_.backend);
}

void CaseRunner::keep_logs(const Case& c, const Strings& outputs, const std::string& heading) const {
  if (build_.run_folder.empty()) return;
  const fs::path folder = build_.run_folder / logs_of(c);
  fs::create_directories(folder);
  for (std::size_t rank = 0; rank < outputs.size(); ++rank) {
    std::ofstream(folder / fmt::format("rank{}.log", rank), std::ios::app) << "==== " << heading << " ====\n"
                                                                           << outputs[rank];
  }
}

// The earlier build saves anew for each attempt, so that shrinking and --resume need nothing kept.
CaseRunner::Handover CaseRunner::hand_over(const Case& c, const Plan& plan) {
  std::string folder = build_.server.new_store();
  if (build_.earlier == nullptr)
    return {folder, "no build comes before this one, so it saved the checkpoint itself"};

  const std::string saver = build_.earlier->server.probe().build.versions() + ", the build before this one";
  Result saved = run_on_earlier_build(c, plan, folder);
  if (is_failure(saved.status)) saved = run_on_earlier_build(c, plan, folder = build_.server.new_store());
  if (saved.status == Status::pass) return {folder, "the checkpoint was saved by " + saver};

  const std::string lack = "no checkpoint could be had from " + saver;
  return {build_.server.new_store(), "",
          saved.status == Status::skipped
              ? Result{c.id(), cell_.id(), Status::skipped, "", "", lack + ": " + saved.detail}
              : Result{c.id(), cell_.id(), Status::unsupported, "", lack, lack + "\n" + saved.detail}};
}

Result CaseRunner::run_on_earlier_build(const Case& c, const Plan& plan, const std::string& folder) {
  if (cell_.on_gpu()) group_.reset();  // groups never share a GPU
  Cell cell = cell_;
  cell.build = build_.earlier->server.probe().build;
  cell.tracing = {};
  try {
    return CaseRunner(*build_.earlier, cell).run_on_ranks(c, plan, build_.timeout, folder);
  } catch (const RunError& error) {  // it may lack the backend, which must not cost this build its cell
    throw_if_interrupted();
    return {.status = Status::skipped, .detail = error.what()};
  }
}

Result CaseRunner::run_on_ranks(const Case& c, const Plan& plan, double timeout, const std::string& folder) {
  const Conventions conventions = build_.server.driver().conventions(cell_.backend);
  const Program program = build_.server.driver().program({c, conventions, plan.arguments});
  if (!program.missing.empty())
    return {c.id(), cell_.id(), Status::unsupported, "", program.missing, program.missing};
  if (!plan.package.empty() && !cell_.build.packages.contains(plan.package)) {
    return {.case_id = c.id(),
            .cell = cell_.id(),
            .status = Status::skipped,
            .detail = fmt::format("the build has no {0}; add it with 'pip install {0}', or name it in the "
                                  "build, as in --build \"torch {0}\"",
                                  plan.package)};
  }
  const std::string shared_folder = folder.empty() ? build_.server.new_store().string() : folder;
  const auto is_known = [&](const std::string& sign) {
    return explain_failure(build_.defects, {.status = Status::mismatch, .symptom = sign},
                           cell_.with_traits(c.traits()), cell_.build) != nullptr;
  };
  if (is_known_to_hang(c)) timeout = std::min(timeout, kKnownHangSeconds);
  const std::vector<Reply> replies = exchange(c, program, plan, timeout, shared_folder);
  if (listener_) listener_(plan, replies);
  const bool is_first = cases_on_group_++ == 0;
  auto [result, spoils_group] = judge(plan, replies, is_known);
  if (is_first && result.status == Status::mismatch)
    build_.keep_picture(cell_.backend, c.id(), draw_picture(plan, replies));
  if (spoils_group || program.may_corrupt || !group_ || !group_->alive() ||
      (program.leaves_messages && result.status != Status::pass))
    group_.reset();
  std::error_code ignored;
  if (folder.empty()) fs::remove_all(shared_folder, ignored);
  return completed(std::move(result), c, plan);
}

Result CaseRunner::completed(Result result, const Case& c, const Plan& plan) const {
  result.case_id = c.id();
  result.cell = cell_.id();
  if (result.status == Status::skipped) result.package = plan.extra;
  if (plan.keeps_logs && !build_.run_folder.empty()) result.logs = logs_of(c).string();
  const OwnCases& own = build_.server.probe().user_cases;
  if (const auto found = own.find(c.id()); found != own.end()) {
    result.allows_noise = found->second.allows_noise;
    result.source = found->second.source;
  }
  if (result.status == Status::pass) return result;
  if (const KnownDefect* defect =
          explain_failure(build_.defects, result, cell_.with_traits(c.traits()), cell_.build))
    result.known = defect->id;
  if (is_failure(result.status) && result.known.empty())
    result.detail += what_the_source_shows(cell_.with_traits(c.traits()));
  return result;
}

RankGroup& CaseRunner::start_group() {
  setups_.clear();
  cases_on_group_ = 0;
  takes_only_twins_ = false;
  history_ = std::make_shared<GroupHistory>();
  try {
    return group_.emplace(build_.server, cell_);
  } catch (const RunError&) {
    throw_if_interrupted();
    return group_.emplace(build_.server, cell_);  // once more, lest one mishap cost the cell
  }
}

}  // namespace rankdiff
