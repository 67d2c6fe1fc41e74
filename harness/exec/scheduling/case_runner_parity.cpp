// The step `beside_whole_model`.
#include "harness/exec/scheduling/case_runner.h"
#include "harness/judge/judge.h"
#include "harness/judge/parity/verdict.h"

#include "cases/core/notation.h"

namespace rankdiff {

Result CaseRunner::run_beside_whole_model(const Case& c, const Plan& plan, double timeout) {
  const Driver& driver = build_.server.driver();
  const std::string start = build_.server.new_store();  // the weights and the batches, for all trials
  // The whole model has a group of its own, so that a collective in the user's loss returns.
  const auto run_function = [&](const std::string& function, const std::string& dtype,
                                std::vector<Reply>& replies) -> std::optional<Result> {
    Cell cell = cell_;
    if (function != "parallel") cell.world = 1;
    Program program = driver.program({c, driver.conventions(cell_.backend), {{"dtype", dtype}}});
    program.function = function;
    CaseRunner apart(build_, cell);
    replies = apart.exchange(c, program, plan, timeout, start);
    entered_.merge(apart.entered_);
    const auto has_returned = [](const Reply& reply) { return reply.outcome == Outcome::returned; };
    if (std::ranges::all_of(replies, has_returned)) return std::nullopt;
    Result failure = judge(plan, replies, nullptr).result;
    if (function != "parallel" && is_failure(failure.status)) failure.symptom += ", in the whole model";
    return failure;
  };
  Result result = judge_parity(plan, [&](const std::string& dtype) -> std::variant<ParityTrial, Result> {
    std::vector<Reply> whole;
    if (std::optional<Result> failure = run_function("whole", dtype, whole)) return *failure;
    ParityTrial trial{ascending_mesh(parse_mesh_shape(c["mesh"])), std::move(whole[0])};
    if (std::optional<Result> failure = run_function("parallel", dtype, trial.ranks)) return *failure;
    if (!trial.uses_mixed_precision()) return trial;
    if (const std::optional<Result> failure = run_function("whole_in_16_bits", dtype, whole))
      return Result{.detail =
                        "the ranks use 16 bits, in which the whole model does not run: " + failure->symptom};
    trial.floors_in_16_bits = std::move(whole[0].account.floors);
    return trial;
  });
  std::error_code ignored;
  fs::remove(start, ignored);
  return completed(std::move(result), c, plan);
}

}  // namespace rankdiff
