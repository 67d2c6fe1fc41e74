// Turns the values of a collective case into buffers, arguments and checks.
#include <fmt/core.h>

#include <numeric>

#include "cases/core/gpu_rounding.h"
#include "cases/suites/collective/exchange.h"

namespace rankdiff {
namespace {

class Planner {
 public:
  explicit Planner(const Case& c)
      : case_(c),
        op_(operation_of(c)),
        entry_(c["entry"]),
        first_(first_member(c)),
        size_(group_size(c)),
        inputs_(inputs_of(c)) {
    plan_.buffers.resize(c.world());
  }

  Plan finish(const Conventions& conventions) && {
    on_gpu_ = conventions.on_gpu();
    consider_collective_refusals(plan_, case_, conventions);
    set_arguments();
    if (op_.form == Form::barrier) {
      expect_fact("arrived", "C12", std::to_string(size_));
    } else {
      plan_exchange(draw_exchange(case_, inputs_));
    }
    const bool gives_handles = entry_ == "method" || (entry_ == "function" && case_.flag("async")) ||
                               (op_.form == Form::point_to_point && op_.pattern == Pattern::permute);
    if (gives_handles) expect_fact("completed", "C13", "True");
    return std::move(plan_);
  }

 private:
  void set_arguments() {
    plan_.arguments["root"] = case_["invalid"] == "root" ? size_ : case_.integer("root");
    plan_.arguments["dim"] = case_["invalid"] == "dim" ? std::ssize(case_.shape()) : case_.integer("dim");
    plan_.arguments["has_entry"] = contains(op_.entries, entry_);
    if (!op_.takes_splits() || (case_["splits"] == "even" && case_["invalid"] != "splits")) return;
    std::vector<Indices> sent(size_);
    std::vector<Indices> received(size_);
    for (int source = 0; source < size_; ++source) {
      for (int target = 0; target < size_; ++target) {
        sent[source].push_back(rows_between(case_, source, target));
        received[target].push_back(sent[source].back());
      }
    }
    plan_.arguments["input_splits"] = sent;
    plan_.arguments["output_splits"] = received;
  }

  void plan_exchange(Exchange exchange) {
    if (const std::optional<DType> out_dtype = case_.stated_dtype("out_dtype")) {
      each(exchange.outputs.at(0), [&](Tensor& tensor) { tensor = cast(tensor, *out_dtype); });
    }
    if (op_.name == "send")
      exchange.outputs.at(0).at(case_.integer("root")).clear();  // the root sends to the others only
    Slots blanks = op_.has_output_buffers(entry_) ? exchange.outputs.at(0) : Slots(size_);
    if (case_.gives("invalid")) spoil(exchange.inputs, blanks);
    each(blanks, [](Tensor& tensor) { tensor = poison(tensor.dtype, tensor.shape); });

    const bool in_place = op_.form == Form::in_place && !returns_results(entry_);
    feed("inputs", exchange.inputs, Side::input, in_place);
    feed("outputs", blanks, Side::output, true);
    if (!plan_.must_refuse.empty()) return;

    const std::string name = returns_results(entry_) ? "results" : in_place ? "inputs" : "outputs";
    expect(name, rule_of(op_.pattern), exchange.outputs, true, exchange.output_terms);
    const auto is_open = [](const Check& check) {
      const Expected& expected = std::get<LocalCheck>(check.what).value;
      return expected.alternatives.size() > 1 || expected.unsure;
    };
    if (op_.pattern == Pattern::all_reduce && std::ranges::any_of(plan_.checks, is_open))
      expect_agreement(name, exchange.outputs[0][0].size());

    // N4: where backward multiplies by zero or adds to it, the sign of a zero is open.
    const bool signed_zero = !is_squared(case_) && is_linear(reduce_op_of(case_)) && case_["dim"] == "0";
    const std::string rule = reduce_op_of(case_) == ReduceOp::sum ? "G2" : "G3";
    feed("gradients", exchange.gradients, Side::grad, false);
    feed("seconds", exchange.seconds, Side::grad, false);
    expect("input_grads", rule, {exchange.input_grads}, signed_zero, exchange.input_grad_terms);
    const bool joins_inputs = case_["entry"] == "functional" && op_.name == "scatter";  // with torch.cat
    expect("gradient_grads", rule, {exchange.gradient_grads}, signed_zero && !joins_inputs,
           exchange.gradient_grad_terms);
    expect("input_grads2", rule, {exchange.input_grads2}, signed_zero);
  }

  // C11: the same mistake on every member.
  void spoil(Slots& inputs, Slots& outputs) {
    const std::string& kind = case_["invalid"];
    const auto grow = [&](Slots& slots, std::int64_t rows) {
      each(slots, [&](Tensor& tensor) {
        Shape shape = tensor.shape;
        shape.at(positive_dim(case_.integer("dim"), shape.size())) += rows;
        tensor = inputs_.draw({.dtype = tensor.dtype, .shape = shape, .values = Values::small})[0];
      });
    };
    if (kind == "size") grow(outputs, op_.takes_splits() ? size_ : 1);
    if (kind == "indivisible" || kind == "splits") {
      grow(inputs, 1);
      grow(outputs, 1);
    }
    if (kind == "count") {
      const bool list_goes_in = op_.pattern == Pattern::scatter || op_.pattern == Pattern::reduce_scatter;
      for (auto& list : list_goes_in ? inputs : outputs)
        list.resize(std::max<std::size_t>(list.size(), 1) - 1);
    }
  }

  static void each(Slots& slots, const std::function<void(Tensor&)>& change) {
    for (auto& list : slots) {
      for (std::optional<Tensor>& slot : list) {
        if (slot) change(*slot);
      }
    }
  }

  void feed(const std::string& name, const Slots& slots, Side side, bool writable) {
    for (int member = 0; member < std::ssize(slots); ++member) {
      std::vector<Buffer>& buffers = plan_.buffers[first_ + member];
      for (std::size_t i = 0; i < slots[member].size(); ++i) {
        const int salt = member + 5 * static_cast<int>(buffers.size());
        const View view = lay_out(slots[member][i].value(), layout_of(case_, side, member, size_), salt);
        buffers.push_back({fmt::format("{}[{}]", name, i), view, writable});
      }
    }
  }

  void expect(const std::string& name, const std::string& rule, const std::vector<Slots>& alternatives,
              bool signed_zero, const std::vector<Slots>& terms = {}) {
    const Slots& slots = alternatives.at(0);
    for (int member = 0; member < std::ssize(slots); ++member) {
      for (std::size_t i = 0; i < slots[member].size(); ++i) {
        if (!slots[member][i]) continue;
        Expected expected{{}, signed_zero, {}, reduce_op_of(case_)};
        for (const Slots& term : terms) expected.terms.push_back(term[member][i].value());
        for (const Slots& alternative : alternatives)
          expected.alternatives.push_back(alternative[member][i].value());
        if (on_gpu_ && alternatives.size() == 1) allow_for_gpu(expected, rule.starts_with('G'));
        plan_.checks.push_back(
            {fmt::format("{}[{}]", name, i), rule, LocalCheck{first_ + member, std::move(expected)}});
      }
    }
  }

  // K1, K2, K6. The backward of an average divides, whether or not it reduces.
  void allow_for_gpu(Expected& expected, bool is_gradient) const {
    const DType dtype = expected.alternatives[0].dtype;
    if (is_gradient && expected.op != ReduceOp::avg) return;
    if (is_gradient && is_squared(case_)) {
      if (reciprocal_rounds(dtype, size_)) leave_open(expected);
    } else if (!expected.terms.empty()) {
      allow_gpu_reduction(expected, expected.op, expected.terms);
    } else if (is_gradient) {
      allow_gpu_division(expected, dtype, size_);
    }
  }

  void expect_agreement(const std::string& name, std::size_t count) {
    std::vector<int> ranks(size_);
    std::iota(ranks.begin(), ranks.end(), first_);
    for (std::size_t i = 0; i < count; ++i)
      plan_.checks.push_back({fmt::format("{}[{}]", name, i), "C3", AgreementCheck{ranks}});
  }

  void expect_fact(const std::string& name, const std::string& rule, const std::string& value) {
    for (int member = 0; member < size_; ++member)
      plan_.checks.push_back({name, rule, FactCheck{first_ + member, value}});
  }

  const Case& case_;
  const Operation& op_;
  const std::string& entry_;
  int first_;
  int size_;
  bool on_gpu_ = false;
  Inputs inputs_;
  Plan plan_;
};

}  // namespace

Plan plan_collective(const Case& c, const Conventions& conventions) { return Planner(c).finish(conventions); }

std::string rule_of(Pattern pattern) {
  static const Strings rules = {"C1", "C2", "C3", "C4", "C4", "C5", "C6", "C7", "C8"};
  return rules.at(static_cast<std::size_t>(pattern));
}

}  // namespace rankdiff
