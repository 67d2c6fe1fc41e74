#include "harness/judge/compare.h"

#include <fmt/core.h>

#include <algorithm>

#include "cases/model/error.h"
#include "cases/notation.h"
#include "harness/judge/elements.h"
#include "harness/judge/models.h"
#include "harness/judge/order.h"

namespace rankdiff {
namespace {

// Ends one check at its first problem.
struct Wrong {
  std::string kind;
  std::string text;
  std::optional<Discrepancy> discrepancy;
};

std::string spell_bits(DType dtype, Bits bits) {
  return fmt::format("{} (0x{:0{}x})", spell_element(dtype, bits), bits, 2 * format_of(dtype).bytes);
}

std::string spell_index(const Shape& shape, std::int64_t position) {
  Indices index = row_major_strides(shape);
  for (std::size_t dim = 0; dim < index.size(); ++dim) index[dim] = position / index[dim] % shape[dim];
  return "[" + spell_list(index, ", ") + "]";
}

void compare_form(const std::string& where, const Tensor& actual, DType dtype, const Shape& shape) {
  if (actual.dtype != dtype)
    throw Wrong{"type", fmt::format("{} has type {}, not {}", where, spell(actual.dtype), spell(dtype))};
  if (actual.shape != shape) {
    throw Wrong{"shape",
                fmt::format("{} has shape {}, not {}", where, spell_shape(actual.shape), spell_shape(shape))};
  }
}

void compare(const std::string& where, const Tensor& actual, const Expected& expected,
             const std::optional<View>& view = {}) {
  const Tensor& first = expected.alternatives.at(0);
  try {
    compare_form(where, actual, first.dtype, first.shape);
  } catch (Wrong& wrong) {
    if (actual.dtype == first.dtype) wrong.discrepancy = {actual, expected, view};
    throw;
  }
  const Indices wrong = wrong_elements(actual, expected);
  if (wrong.empty()) return;
  throw Wrong{
      "values",
      fmt::format("{} has {} at {}, not {}{}; {} of {} differ", where,
                  spell_bits(actual.dtype, actual.elements[wrong[0]]), spell_index(actual.shape, wrong[0]),
                  spell_bits(first.dtype, first.elements[wrong[0]]),
                  expected.alternatives.size() > 1 ? " or another legal result" : "", wrong.size(),
                  counted(actual.elements.size(), "element")),
      Discrepancy{actual, expected, view}};
}

class Checker {
 public:
  Checker(const std::string& name, const std::vector<Reply>& replies, std::vector<Compared>* log = nullptr)
      : name_(name), replies_(replies), log_(log) {}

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
      throw Wrong{"state", fmt::format("{} is {}, not {}", on(check.rank), text, check.value)};
  }

  void operator()(const AgreementCheck& check) const {
    const Expected first{{local(check.ranks.at(0), false)}};
    for (const int rank : check.ranks) {
      compare(fmt::format("{}, held against rank {}'s,", on(rank), check.ranks[0]), local(rank, false),
              first);
    }
  }

  void operator()(const UserCheck& /*check*/) {
    for (int rank = 0; rank < std::ssize(replies_); ++rank) {
      for (const auto& entry : replies_[rank].values) {
        if (!entry.first.starts_with(kExpectedByUser)) continue;
        const std::string name = name_ + entry.first.substr(kExpectedByUser.size());
        const Checker returned(name, replies_);
        attempt([&] {
          if (!entry.second.view) return returned(FactCheck{rank, entry.second.text});
          compare(returned.on(rank), returned.local(rank, false),
                  {{Checker(entry.first, replies_).local(rank, false)}});
        });
      }
    }
  }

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
    for (int rank = 0; rank < check.mesh.size(); ++rank) {
      const Tensor& held = actual.locals.emplace_back(local(rank, !check.plain));
      const Region region = region_of(first.shape, check.mesh, actual.placements, rank);
      attempt([&] {
        if (partial) return compare_form(on(rank), held, first.dtype, shape_of(region));
        compare(on(rank), held, part_of(check.value, region), value(rank).view);
      });
    }
    if (!wrongs_.empty() || (!partial && check.value.alternatives.size() == 1 && !check.value.unsure)) return;

    const DistTensor replicated = from_terms(terms_of(actual), check.mesh, actual.placements);
    for (int rank = 0; rank < check.mesh.size(); ++rank) {
      compare(on(rank) + ", held against its replica,", actual.locals[rank],
              {{replicated.locals[rank]}, check.value.signed_zero});
    }
    compare(fmt::format("the logical value of {} ({})", name_, spell(actual.placements)),
            logical_value(actual), check.value);
  }

  [[nodiscard]] const Value& value(int rank) const {
    const auto found = replies_.at(rank).values.find(name_);
    if (found == replies_[rank].values.end()) throw Wrong{"type", on(rank) + " was not reported"};
    return found->second;
  }

  [[nodiscard]] Tensor local(int rank, bool distributed) const {
    const Value& held = value(rank);
    if (!held.view) throw Wrong{"type", fmt::format("{} is {}", on(rank), held.text)};
    if (held.global.has_value() != distributed)
      throw Wrong{"type", fmt::format("{} is {}a DTensor", on(rank), distributed ? "not " : "")};
    std::optional<Tensor> tensor = read(*held.view);
    if (!tensor) throw Wrong{"shape", on(rank) + " reaches outside its storage"};
    return std::move(*tensor);
  }

  [[nodiscard]] std::string on(int rank) const { return fmt::format("{} on rank {}", name_, rank); }

 private:
  void compare(const std::string& where, const Tensor& actual, const Expected& expected,
               const std::optional<View>& view = {}) const {
    if (log_ != nullptr) log_->push_back({where, actual, expected});
    rankdiff::compare(where, actual, expected, view);
  }

  template <typename Step>
  void attempt(const Step& step) {
    try {
      step();
    } catch (Wrong& wrong) {
      wrongs_.push_back(std::move(wrong));
    }
  }

  // The placements that all ranks report, once they and the global type and shape are found right.
  Placements labels(const Placements& expected, const std::vector<bool>& open, DType dtype,
                    const Shape& shape) const {
    Placements agreed;
    for (int rank = 0; rank < std::ssize(replies_); ++rank) {
      const std::optional<GlobalLayout>& global = value(rank).global;
      if (!global) throw Wrong{"type", on(rank) + " is not a DTensor"};
      if (!global->dtype)
        throw Wrong{"type", fmt::format("{} does not have type {}", on(rank), spell(dtype))};
      compare_form("the DTensor " + on(rank), {*global->dtype, global->shape}, dtype, shape);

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

  const std::string& name_;
  const std::vector<Reply>& replies_;
  std::vector<Compared>* log_;
  std::vector<Wrong> wrongs_;
};

// Whether the only guard bytes that changed are ones that a contiguous tensor in the view's place would have.
bool stays_within_dense_span(View view, const std::string& after) {
  const std::size_t width = format_of(view.dtype).bytes;
  const std::size_t span = element_count(view.shape) * width;
  if (after.size() != view.storage.size()) return false;
  view.storage.replace(view.offset * width, span, after, view.offset * width, span);
  return !damaged_guard(view, after);
}

std::optional<Problem> check_buffer(const Buffer& buffer, int rank, const std::vector<Reply>& replies) {
  const Checker checker(buffer.name, replies);
  try {
    const std::optional<View>& after = checker.value(rank).view;
    if (after && *after == buffer.view) return std::nullopt;
    if (const std::optional<std::size_t> byte = damaged_guard(buffer.view, after ? after->storage : "")) {
      return Problem{"write outside " + stem_of(buffer.name),
                     fmt::format("M1: {} had byte {} of its storage, which is not in the tensor, overwritten",
                                 checker.on(rank), *byte),
                     after && stays_within_dense_span(buffer.view, after->storage)
                         ? Strings{"strides ignored"}
                         : Strings{}};
    }
    if (!buffer.writable)
      compare(checker.on(rank), checker.local(rank, false), {{read(buffer.view).value_or(Tensor{})}});
    return std::nullopt;
  } catch (const Wrong& wrong) {
    return Problem{"changed " + stem_of(buffer.name), "M1: the call must not change it, but " + wrong.text};
  }
}

std::vector<Problem> check_some(const Plan& plan, const std::vector<Reply>& replies,
                                const std::function<bool(const Check&)>& wanted) {
  std::vector<Problem> problems;
  for (const Check& check : plan.checks) {
    if (!wanted(check)) continue;
    for (const Wrong& wrong : Checker(check.name, replies).run(check)) {
      problems.push_back({fmt::format("wrong {} in {}", wrong.kind, stem_of(check.name)),
                          check.rule + ": " + wrong.text,
                          wrong.discrepancy ? models_of(*wrong.discrepancy, plan, check.name) : Strings{}});
    }
  }
  return problems;
}

}  // namespace

std::vector<Problem> check_values(const Plan& plan, const std::vector<Reply>& replies) {
  return check_some(plan, replies, [](const Check&) { return true; });
}

std::vector<Problem> check_early_values(const Plan& plan, const std::vector<Reply>& replies) {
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

std::string reduction_order(const Plan& plan, const std::vector<Reply>& replies) {
  for (const Check& check : plan.checks) {
    const Checker checker(check.name, replies);
    const auto* local = std::get_if<LocalCheck>(&check.what);
    if (local != nullptr && local->value.alternatives.size() > 1 && !local->value.terms.empty())
      return order_that_gives(checker.local(local->rank, false), local->value);
    const auto* logical = std::get_if<LogicalCheck>(&check.what);
    if (logical == nullptr || logical->value.alternatives.size() < 2) continue;
    DistTensor actual{logical->mesh, logical->placements, logical->value.alternatives[0].shape};
    for (int rank = 0; rank < logical->mesh.size(); ++rank)
      actual.locals.push_back(checker.local(rank, !logical->plain));
    return order_that_gives(logical_value(actual), logical->value);
  }
  return "";
}

std::string choice_made(const Plan& plan, const std::vector<Reply>& replies) {
  for (const Check& check : plan.checks) {
    const auto* local = std::get_if<LocalCheck>(&check.what);
    if (local == nullptr || !local->value.choice) continue;
    const auto& [element, source] = *local->value.choice;
    const Tensor actual = Checker(check.name, replies).local(local->rank, false);
    return fmt::format("{} becomes {}", source,
                       spell_element(actual.dtype, canonical(actual.dtype, actual.elements.at(element))));
  }
  return "";
}

std::vector<Problem> check_buffers(const Plan& plan, const std::vector<Reply>& replies) {
  std::vector<Problem> problems;
  for (int rank = 0; rank < std::ssize(replies); ++rank) {
    for (const Buffer& buffer : plan.buffers.at(rank)) {
      // A rank that raised may not have got as far as its buffers.
      if (replies[rank].outcome != Outcome::returned && !replies[rank].values.contains(buffer.name)) continue;
      if (std::optional<Problem> problem = check_buffer(buffer, rank, replies))
        problems.push_back(std::move(*problem));
    }
  }
  return problems;
}

std::vector<Compared> comparisons_of_wrong_tensor(const Plan& plan, const std::vector<Reply>& replies) {
  const auto is_wrong = [](const Compared& one) {
    const Tensor& right = one.expected.alternatives.at(0);
    return one.actual.dtype != right.dtype || one.actual.shape != right.shape ||
           !wrong_elements(one.actual, one.expected).empty();
  };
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
