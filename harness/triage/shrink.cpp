#include "harness/triage/shrink.h"

#include "cases/model/likeness.h"
#include "cases/shrink/neighbours.h"
#include "cases/suites/catalog.h"

namespace rankdiff {
namespace {

std::string model_name(const Result& result) { return split(result.model, '(')[0]; }

bool same_size(const Case& a, const Case& b) {
  return &a.suite() == &b.suite() && a.world() == b.world() &&
         (a.has("shape") ? a.shape() == b.shape() : a.traits().at("elements") == b.traits().at("elements"));
}

class Walk {
 public:
  Walk(const Result& failure, const Trials& trials)
      : trials_(trials), case_(parse_case(failure.case_id)), shrunk_{failure} {}

  Shrunk finish() && {
    while (step() || step_with_other_values()) {
    }
    const bool large = case_.has("shape") && element_count(case_.shape()) > kFewElements;
    if (const std::optional<Case> plain = with_plain_values(case_);
        plain && (large || shrunk_.result.symptom.starts_with("wrong values"))) {
      const Strings passing = shrunk_.passing;
      move_to(*plain);
      shrunk_.passing = passing;
    }
    return std::move(shrunk_);
  }

 private:
  static constexpr std::int64_t kFewElements = 4;

  bool step() {
    shrunk_.passing.clear();
    return std::ranges::any_of(simpler_neighbours(case_), [&](const Case& c) { return move_to(c); });
  }

  // A smaller case draws other values, and may pass only because none of them is one that the fault hits.
  bool step_with_other_values() {
    if (shrunk_.result.status != Status::mismatch || !shrunk_.result.known.empty() || !case_.has("shape") ||
        element_count(case_.shape()) > 4096)
      return false;
    const auto passes = [&](const Case& c) {
      return !trials_.out_of_time() && trials_.run(c).status == Status::pass;
    };
    const Strings passing = shrunk_.passing;
    const bool values_matter =
        element_count(case_.shape()) > kFewElements || std::ranges::any_of(with_other_values(case_), passes);
    for (const Case& neighbour : values_matter ? simpler_neighbours(case_) : std::vector<Case>()) {
      if (std::ranges::any_of(with_other_values(neighbour),
                              [&](const Case& c) { return is_progress(c) && move_to(c); }))
        return true;
    }
    shrunk_.passing = passing;
    return false;
  }

  // Other values alone are no step forward.
  [[nodiscard]] bool is_progress(const Case& c) const {
    return parse_case_id(c.id()).without({"values", "seed"}) !=
           parse_case_id(case_.id()).without({"values", "seed"});
  }

  bool move_to(const Case& c) {
    if (trials_.out_of_time()) return false;
    Result result = trials_.run(c);
    if (result.status == Status::pass) shrunk_.passing.push_back(c.id());
    // Another type or layout may hit another fault, which another model gives away.
    const bool slips = result.known.empty() && same_size(c, case_) &&
                       model_name(result) != model_name(shrunk_.result) &&
                       (c.has("dtype") && c["dtype"] != case_["dtype"]
                            ? has_telling_model(result) || has_telling_model(shrunk_.result)
                            : has_telling_model(result) && has_telling_model(shrunk_.result));
    // Other values must not lose a model; and small ones can fit one by chance.
    const bool loses_model =
        c.has("values") && case_.has("values") && c["values"] != case_["values"] && same_size(c, case_) &&
        result.model != shrunk_.result.model &&
        (has_telling_model(shrunk_.result) || (has_telling_model(result) && c["values"] == "small"));
    if (!fail_alike(result, shrunk_.result) || slips || loses_model ||
        is_another_mistake(shrunk_.result, result) || !trials_.is_eligible(c))
      return false;
    case_ = c;
    shrunk_.result = std::move(result);
    return true;
  }

  const Trials& trials_;
  Case case_;
  Shrunk shrunk_;
};

}  // namespace

Shrunk shrink(const Result& failure, const Trials& trials) { return Walk(failure, trials).finish(); }

bool fail_alike(const Result& a, const Result& b) {
  return a.known == b.known && a.status == b.status && (!a.known.empty() || family_of(a) == family_of(b));
}

}  // namespace rankdiff
