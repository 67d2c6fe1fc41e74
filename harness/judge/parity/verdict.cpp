#include "harness/judge/parity/verdict.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <cmath>

#include "cases/core/notation.h"
#include "harness/judge/digest.h"
#include "harness/judge/returned.h"

namespace rankdiff {
namespace {

constexpr double kBlind = 0.5;  // with a floor this high, a factor of two would pass

std::string precision_of(const TrialReport& report) {
  return report.is_mixed ? "mixed precision" : spell(report.dtype);
}

std::string part_of_layer(const TensorKey& key) {
  static const std::map<std::string, std::string> parts = {{"initial", "initial value"},
                                                           {"output", "output"},
                                                           {"loss", "value"},
                                                           {"output gradient", "output's gradient"},
                                                           {"gradient", "gradient"},
                                                           {"parameter", "updated value"}};
  return parts.at(key.kind);
}

std::string pass_of(const TensorKey& key) {
  if (key.kind == "initial") return "before the first step";
  const std::string pass = key.kind == "parameter"          ? "update"
                           : mentions(key.kind, "gradient") ? "backward"
                                                            : "forward";
  return fmt::format("in the {} of step {}", pass, key.step);
}

std::string as_percentage(double share) {
  return share >= 0.1 ? fmt::format("{:.0f}%", 100 * share) : fmt::format("{:.2g}%", 100 * share);
}

std::string first_line_of(const TrialReport& report, const Divergence& divergence) {
  const Measure& first = divergence.first;
  const std::string ranks =
      fmt::format("rank{} {}", divergence.ranks.size() == 1 ? "" : "s", fmt::join(divergence.ranks, ", "));
  const std::string start =
      fmt::format("{}: {}, its {}", first.key.name, pass_of(first.key), part_of_layer(first.key));
  if (first.error <= first.allowed())
    return fmt::format("{} differs between {}, which are replicas and will move apart", start, ranks);
  if (std::isinf(first.error)) return fmt::format("{} is not finite on {}", start, ranks);
  if (first.floor == 0 || first.size == 0) return fmt::format("{} is wrong on {}", start, ranks);
  return fmt::format("{} is off by {} on {}, which is {:.3g} times the noise floor in {}", start,
                     as_percentage(first.error / first.size), ranks, first.error / first.floor,
                     precision_of(report));
}

class ParityVerdict {
 public:
  explicit ParityVerdict(const RunTrial& run_trial) : run_trial_(run_trial) {}

  Result finish(const Plan& plan) && {
    {
      const std::variant<ParityTrial, Result> own = run_trial_("own");
      const auto* trial = std::get_if<ParityTrial>(&own);
      if (trial == nullptr) return std::get<Result>(own);
      reports_.push_back(report_on(*trial));
      pass_.digest = digest_of(plan, trial->ranks);
      keep_returned(pass_, trial->ranks, "/loss/");
      if (trial->whole.account.holds_statistics)
        notes_.emplace_back(
            "BatchNorm used its running statistics, since those of a split batch are each rank's own");
    }
    if (format_of(reports_[0].dtype).bytes == 2) try_in("f32");
    if (is_in_doubt(reports_.back()) && reports_.back().dtype == DType::f32 && !reports_.back().is_mixed)
      try_in("f64");

    // The widest type shows best where a fault begins.
    for (std::size_t i = reports_.size(); i-- > 0;) {
      const TrialReport& report = reports_[i];
      if (!report.divergence) continue;
      const std::optional<Divergence>& narrower = reports_[i > 0 ? i - 1 : 0].divergence;
      if (i > 0 && report.dtype == DType::f64 && narrower &&
          narrower->first.key.text() == report.divergence->first.key.text())
        return mismatch(reports_[i - 1], *narrower);  // f64 has only confirmed it
      const bool is_cleared =
          i + 1 < reports_.size() && !reports_.back().divergence && !reports_.back().is_mixed;
      if (!is_in_doubt(report) || (!is_cleared && !report.divergence->first.is_in_16_bits))
        return mismatch(report, *report.divergence);
      const std::string doubt = first_line_of(report, *report.divergence);
      if (!is_cleared)
        return unjudged(doubt + ". Rounding to 16 bits may have done that; try the case in f32 throughout");
      notes_.push_back(fmt::format("in {}, rounding decided a close call in {}; what follows it agrees in {}",
                                   precision_of(report), report.divergence->first.key.name,
                                   precision_of(reports_.back())));
    }
    return agreement(reports_.back());
  }

 private:
  static bool is_in_doubt(const TrialReport& report) {
    return report.divergence && report.divergence->may_be_rounding;
  }

  void try_in(const std::string& dtype) {
    const std::variant<ParityTrial, Result> outcome = run_trial_(dtype);
    if (const auto* trial = std::get_if<ParityTrial>(&outcome)) {
      reports_.push_back(report_on(*trial));
    } else {
      const auto& failure = std::get<Result>(outcome);
      notes_.push_back(fmt::format("it could not be tried in {}: {}", dtype,
                                   failure.symptom.empty() ? failure.detail : failure.symptom));
    }
  }

  [[nodiscard]] std::string with_notes(Strings lines, const TrialReport& report) const {
    lines.insert(lines.end(), notes_.begin(), notes_.end());
    if (!report.unmatched.empty())
      lines.push_back("not matched with the whole model: " + join(report.unmatched, "; "));
    return join(lines, "\n");
  }

  static Result unjudged(const std::string& why) { return {.status = Status::skipped, .detail = why}; }

  [[nodiscard]] Result mismatch(const TrialReport& report, const Divergence& divergence) const {
    const TensorKey& key = divergence.first.key;
    Strings lines = {first_line_of(report, divergence)};
    if (!divergence.comes_from.empty())
      lines[0] += "; it comes from the backward of " + join(divergence.comes_from, ", ");
    if (!divergence.mistake.empty()) lines.push_back("this fits: " + divergence.mistake);
    lines.push_back(
        fmt::format("of the loss, the gradients and the updated parameters, {} are wrong in that step",
                    divergence.results_off));
    Result result{
        .status = Status::mismatch,
        .symptom = fmt::format("wrong {} of {}",
                               key.kind == "output gradient" ? "gradient of the output" : part_of_layer(key),
                               key.name),
        .detail = with_notes(lines, report),
        .origin = fmt::format("{}, {}", key.name, pass_of(key)),
        .model = divergence.mistake};
    result.layers = report.layers;
    return result;
  }

  Result agreement(const TrialReport& widest) {
    if (widest.parameters_compared == 0)
      return unjudged("no parameter could be matched with the whole model's: " +
                      join(widest.unmatched, ", "));
    if (widest.sensitivity >= kBlind)
      return unjudged(fmt::format("in {}, noise alone would let a gradient be off by {}",
                                  precision_of(widest), as_percentage(widest.sensitivity)));
    Strings precisions;
    for (const TrialReport& report : reports_) {
      if (!report.divergence) add_once(precisions, precision_of(report));
    }
    const std::string reach =
        widest.sensitivity > 0
            ? fmt::format("an error of {} in a typical gradient would show",
                          as_percentage(widest.sensitivity))
            : "no gradient could be compared, so a mistake shows only if it changes the update";
    pass_.detail =
        with_notes({fmt::format("{} agree with the whole model in {}; {}", counted(widest.compared, "tensor"),
                                join(precisions, " and "), reach)},
                   widest);
    pass_.layers = widest.layers;
    return std::move(pass_);
  }

  const RunTrial& run_trial_;
  std::vector<TrialReport> reports_;  // in ever wider types
  Strings notes_;
  Result pass_{.status = Status::pass};
};

}  // namespace

Result judge_parity(const Plan& plan, const RunTrial& run_trial) {
  Result result = ParityVerdict(run_trial).finish(plan);
  result.judged = "noise";
  return result;
}

}  // namespace rankdiff
