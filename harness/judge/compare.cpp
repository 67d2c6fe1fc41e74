#include "harness/judge/compare.h"

#include <fmt/core.h>

#include <algorithm>

#include "cases/core/notation.h"
#include "cases/model/error.h"
#include "harness/judge/diagnosis.h"
#include "harness/judge/elements.h"
#include "harness/judge/reported.h"
#include "harness/judge/twin.h"

namespace rankdiff {
namespace {

class Checker : public Reported {
 public:
  Checker(const std::string& checked, const std::vector<Reply>& answers, std::vector<Compared>* log = nullptr)
      : Reported(checked, answers), log_(log) {}

  std::vector<Wrong> run(const Check& check) && {
    attempt([&] { std::visit(*this, check.what); });
    return std::move(wrongs_);
  }

  void operator()(const LocalCheck& check) const {
    compare(on(check.rank), local(check.rank, false), check.value, value(check.rank).view);
  }

  void operator()(const FactCheck& check) const {
    const std::string text = value(check.rank).view ? "a tensor" : value(check.rank).text;
    if (text != check.value)
      throw Wrong{"state",
                  fmt::format("{} is {}, not {}", on(check.rank), text, check.value),
                  {},
                  diagnoses_of(text, check.value)};
  }

  void operator()(const AgreementCheck& check) const {
    const Expected first{{local(check.ranks.at(0), false)}};
    for (const int rank : check.ranks) {
      compare(fmt::format("{}, held against rank {}'s,", on(rank), check.ranks[0]), local(rank, false),
              first);
    }
  }

  void operator()(const UserCheck& /*check*/) {
    for (int rank = 0; rank < std::ssize(replies()); ++rank) {
      for (const auto& entry : replies()[rank].values) {
        if (!entry.first.starts_with(kExpectedByUser)) continue;
        const std::string part = name() + entry.first.substr(kExpectedByUser.size());
        const Checker returned(part, replies());
        attempt([&] {
          if (!entry.second.view) return returned(FactCheck{rank, entry.second.text});
          compare(returned.on(rank), returned.local(rank, false),
                  {{Reported(entry.first, replies()).local(rank, false)}});
        });
      }
    }
  }

  void operator()(const TwinCheck& /*check*/) const {}  // it covers many names, and has twin.h

  void operator()(const LabelCheck& check) {
    const DistTensor& expected = check.value;
    labels(expected.placements, std::vector<bool>(expected.placements.size()), expected.dtype(),
           expected.shape);
    for (int rank = 0; rank < expected.mesh.size(); ++rank)
      attempt([&] {
        compare(on(rank), local(rank, true), {{expected.locals[rank]}, check.signed_zero}, value(rank).view);
      });
  }

  void operator()(const LogicalCheck& check) {
    const Tensor& first = check.value.alternatives.at(0);
    DistTensor actual{
        check.mesh,
        check.plain ? check.placements : labels(check.placements, check.open, first.dtype, first.shape),
        first.shape};
    const bool partial = has_partial(actual.placements);
    const std::size_t before = wrongs_.size();
    for (int rank = 0; rank < check.mesh.size(); ++rank) {
      const Tensor& held = actual.locals.emplace_back(local(rank, !check.plain));
      const Region region = region_of(first.shape, check.mesh, actual.placements, rank);
      attempt([&] {
        if (partial) return require_form(on(rank), held, first.dtype, shape_of(region));
        compare(on(rank), held, part_of(check.value, region), value(rank).view);
      });
    }
    if (wrongs_.size() > before || (!partial && check.value.alternatives.size() == 1 && !check.value.unsure))
      return;

    const DistTensor replicated = from_terms(terms_of(actual), check.mesh, actual.placements);
    for (int rank = 0; rank < check.mesh.size(); ++rank) {
      compare(on(rank) + ", held against its replica,", actual.locals[rank],
              {{replicated.locals[rank]}, check.value.signed_zero});
    }
    compare(fmt::format("the logical value of {} ({})", name(), spell(actual.placements)),
            logical_value(actual), check.value);
  }

 private:
  void compare(const std::string& where, const Tensor& actual, const Expected& expected,
               const std::optional<View>& view = {}) const {
    if (log_ != nullptr) log_->push_back({where, actual, expected});
    require_equal(where, actual, expected, view);
  }

  template <typename Step>
  void attempt(const Step& step) {
    try {
      step();
    } catch (Wrong& wrong) {
      wrongs_.push_back(std::move(wrong));
    }
  }

  // The placements that all ranks report, once they and the global type are found right.
  Placements labels(const Placements& expected, const std::vector<bool>& open, DType dtype,
                    const Shape& shape) {
    Placements agreed;
    for (int rank = 0; rank < std::ssize(replies()); ++rank) {
      const std::optional<GlobalLayout>& global = value(rank).global;
      if (!global) throw Wrong{"type", on(rank) + " is not a DTensor"};
      if (!global->dtype)
        throw Wrong{"type", fmt::format("{} does not have type {}", on(rank), spell(dtype))};
      const auto check_form = [&] {
        require_form("the DTensor " + on(rank), {*global->dtype, global->shape}, dtype, shape);
      };
      if (*global->dtype != dtype) check_form();
      // The local tensors are compared whatever global shape they claim, so that it hides no wrong values.
      if (wrongs_.empty()) attempt(check_form);

      const Placements actual = understood(global->placements, shape.size());
      if (rank == 0) agreed = expected;
      for (std::size_t i = 0; rank == 0 && i < std::min(actual.size(), agreed.size()); ++i) {
        if (open[i]) agreed[i] = actual[i];
      }
      if (actual != agreed)
        throw Wrong{"placements",
                    fmt::format("{} has placements {}, not {}", on(rank), global->placements, spell(agreed))};
    }
    return agreed;
  }

  // Empty if the text is not placements of a tensor with this many dimensions.
  static Placements understood(const std::string& text, std::size_t ndim) {
    try {
      const Placements placements = parse_placements(text);
      return fits(placements, ndim) ? with_positive_dims(placements, ndim) : Placements{};
    } catch (const UsageError&) {
      return {};
    }
  }

  std::vector<Compared>* log_;
  std::vector<Wrong> wrongs_;
};

std::vector<Problem> check_some(const Plan& plan, const std::vector<Reply>& replies,
                                const std::function<bool(const Check&)>& wanted) {
  std::vector<Problem> problems;
  for (const Check& check : plan.checks) {
    if (!wanted(check)) continue;
    if (std::holds_alternative<TwinCheck>(check.what))
      std::ranges::move(check_against_twin(check, replies), std::back_inserter(problems));
    for (const Wrong& wrong : Checker(check.name, replies).run(check)) {
      problems.push_back(
          {fmt::format("wrong {} in {}", wrong.kind, stem_of(check.name)), check.rule + ": " + wrong.text,
           wrong.discrepancy ? diagnoses_of(*wrong.discrepancy, plan, check.name) : wrong.diagnoses});
    }
  }
  return problems;
}

}  // namespace

std::vector<Problem> check_values(const Plan& plan, const std::vector<Reply>& replies) {
  return check_some(plan, replies, [](const Check&) { return true; });
}

std::vector<Problem> check_early_values(const Plan& plan, const std::vector<Reply>& replies) {
  if (twin_check_of(plan) != nullptr) return check_early_against_twin(plan.checks[0], replies);
  return check_some(plan, replies, [&](const Check& check) {
    for (int rank = 0; rank < std::ssize(replies); ++rank) {
      const bool is_buffer = std::ranges::count(plan.buffers.at(rank), check.name, &Buffer::name) > 0;
      const auto found = replies[rank].values.find(check.name);
      const bool produced =
          found != replies[rank].values.end() && (found->second.view || !found->second.text.empty());
      if (check.concerns(rank) && (is_buffer || !produced)) return false;
    }
    return true;
  });
}

std::vector<Compared> comparisons_of_wrong_tensor(const Plan& plan, const std::vector<Reply>& replies) {
  const auto is_wrong = [](const Compared& one) {
    const Tensor& right = one.expected.alternatives.at(0);
    return one.actual.dtype != right.dtype || one.actual.shape != right.shape ||
           !wrong_elements(one.actual, one.expected).empty();
  };
  if (twin_check_of(plan) != nullptr) {
    std::vector<Compared> log;
    check_against_twin(plan.checks[0], replies, &log);
    return log;
  }
  Strings seen;
  for (const Check& first : plan.checks) {
    if (contains(seen, first.name)) continue;
    seen.push_back(first.name);
    std::vector<Compared> log;
    for (const Check& check : plan.checks) {
      // Where each rank is compared with the reference, their agreement adds nothing to see.
      const bool adds =
          !std::holds_alternative<AgreementCheck>(check.what) || std::ranges::none_of(log, is_wrong);
      if (check.name == first.name && adds) Checker(check.name, replies, &log).run(check);
    }
    if (std::ranges::any_of(log, is_wrong)) return log;
  }
  return {};
}

}  // namespace rankdiff
