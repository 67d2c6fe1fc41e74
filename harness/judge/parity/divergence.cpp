#include "harness/judge/parity/divergence.h"

#include <cmath>
#include <set>

#include "harness/judge/parity/mistakes.h"

namespace rankdiff {
namespace {

constexpr double kLargestStored = 1e30;
constexpr std::size_t kFewElements = 16;

// The tensors of one step, and which of them carry a difference on to a result.
class StepGraph {
 public:
  StepGraph(const std::vector<Measure>& measures, const ParityAccount& account) : measures_(measures) {
    for (const Measure& measure : measures) by_name_[measure.key.kind + "/" + measure.key.name] = &measure;
    for (const Measure& measure : measures) {
      if (const auto sources = account.sources.find(measure.key.text()); sources != account.sources.end())
        edges_.emplace_back(&measure, &sources->second);
      if (measure.key.decides() && measure.is_off()) carriers_.insert(&measure);
    }
    if (carriers_.empty()) return;
    results_off_ = carriers_.size();
    follow_forward();
    follow_backward();
  }

  [[nodiscard]] std::size_t results_off() const { return results_off_; }
  [[nodiscard]] bool diverges(const Measure& measure) const {
    // Where an output is laid out in a way that we do not know, so is its gradient.
    const Measure* output =
        measure.key.kind == "output gradient" ? named("output/" + measure.key.name) : nullptr;
    const bool is_misread = output != nullptr && output->is_off() && !carriers_.contains(output);
    return measure.is_off() && carriers_.contains(&measure) && !is_misread;
  }
  [[nodiscard]] const Measure* first() const {
    const auto found = std::ranges::find_if(measures_, [&](const Measure& one) { return diverges(one); });
    return found == measures_.end() ? nullptr : &*found;
  }

  // The nearest layers after this one whose own gradients are right.
  [[nodiscard]] Strings right_users_of(const std::string& layer) const {
    Strings passed = {"output/" + layer};
    Strings users;
    for (const auto& [user, sources] : edges_) {
      if (std::ranges::find_first_of(*sources, passed) == sources->end()) continue;
      const Measure* gradient = named("output gradient/" + user->key.name);
      if (gradient == nullptr || gradient->agrees())
        add_once(users, user->key.name);
      else
        passed.push_back("output/" + user->key.name);
    }
    return users;
  }

 private:
  [[nodiscard]] const Measure* named(const std::string& name) const {
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? nullptr : found->second;
  }

  // One number can hide a difference, so a difference that reaches the loss counts.
  void follow_forward() {
    for (std::size_t i = edges_.size(); i-- > 0;) {
      const auto& [user, sources] = edges_[i];
      if (user->key.kind != "loss" && !carriers_.contains(user)) continue;
      for (const std::string& name : *sources) {
        if (const Measure* source = named(name);
            source != nullptr && (!source->agrees() || source->elements == 1))
          carriers_.insert(source);
      }
    }
  }

  void follow_backward() {
    for (const auto& [user, sources] : edges_) {
      const Measure* gradient = named("output gradient/" + user->key.name);
      const auto carries = [&](const std::string& source) {
        const std::string kind = source.starts_with("output/") ? "output gradient" : "gradient";
        return carriers_.contains(named(kind + source.substr(source.find('/'))));
      };
      if (gradient != nullptr && !gradient->agrees() && std::ranges::any_of(*sources, carries))
        carriers_.insert(gradient);
    }
  }

  const std::vector<Measure>& measures_;
  std::map<std::string, const Measure*> by_name_;
  std::vector<std::pair<const Measure*, const Strings*>> edges_;  // in the order of the forward pass
  std::set<const Measure*> carriers_;
  std::size_t results_off_ = 0;
};

// Whether the error lies in a few of the elements, or there are only a few.
bool is_in_few_elements(const Measure& measure, const Alignment& alignment) {
  const double allowed = measure.allowed() / std::sqrt(static_cast<double>(measure.elements));
  std::size_t used = 0;
  std::size_t off = 0;
  for (const AlignedPiece& piece : alignment) {
    for (std::size_t i = 0; i < piece.actual.size(); ++i) {
      used += piece.actual[i] != 0 || piece.expected[i] != 0 ? 1 : 0;
      off += std::abs(piece.actual[i] - piece.expected[i]) > allowed ? 1 : 0;
    }
  }
  return measure.elements < kFewElements || 4 * off < used;
}

Divergence divergence_at(const Measure& first, const StepGraph& graph, const ParityTrial& trial,
                         Measurer& measurer) {
  const TensorKey& key = first.key;
  const ParityAccount& theirs = trial.ranks.at(0).account;
  Divergence found{.first = first, .ranks = first.disagreeing, .results_off = graph.results_off()};
  if (first.error <= first.allowed()) return found;

  const Alignment alignment = measurer.measure(key).second;
  const Numbers right = measurer.whole(key).value_or(Numbers{});
  found.ranks.clear();
  for (const AlignedPiece& piece : alignment) {
    if (error_of(piece) * std::sqrt(static_cast<double>(alignment.size())) > first.allowed())
      found.ranks.push_back(piece.rank);
  }
  const auto tie = trial.whole.account.ties.find(key.name);
  if (key.kind == "gradient" && tie != trial.whole.account.ties.end() && !theirs.ties.contains(key.name)) {
    found.mistake = "it is no longer tied to " + tie->second;
  } else if (is_floating(right.dtype)) {
    const TensorKey bias{std::max(key.step - 1, 1), key.step == 1 ? "initial" : "parameter",
                         key.name + ".bias"};
    found.mistake = mistake_behind({alignment, trial.mesh, theirs.mesh_names, first.allowed(),
                                    key.kind == "output" ? measurer.whole(bias) : std::nullopt});
  }
  found.may_be_rounding =
      found.mistake.empty() && (first.error <= first.beyond_doubt() || is_in_few_elements(first, alignment));
  if (found.mistake.empty() && right.values.size() == 1 && (key.kind == "loss" || key.kind == "output") &&
      !theirs.data.empty())
    found.mistake =
        "a mean of the ranks' means, which is not that of the batch if they count unequal numbers of tokens";
  if (key.kind == "output gradient") found.comes_from = graph.right_users_of(key.name);
  return found;
}

std::vector<LayerError> layers_of(const std::vector<Measure>& measures, const StepGraph& graph) {
  std::vector<LayerError> layers;
  const Measure* first = graph.first();
  for (const Measure& measure : measures) {
    if (measure.key.kind == "initial" && measure.agrees()) continue;
    const double size = measure.size > 0 ? measure.size : 1;
    layers.push_back({measure.key.name, measure.key.kind,
                      &measure == first         ? "first"
                      : graph.diverges(measure) ? "diverges"
                      : measure.agrees()        ? "agrees"
                      : measure.is_matched      ? "differs"
                                                : "unmatched",
                      std::min(measure.error / size, kLargestStored),
                      std::min(measure.floor / size, kLargestStored)});
  }
  return layers;
}

double sensitivity_of(const std::vector<Measure>& measures) {
  std::vector<double> allowed;
  for (const Measure& measure : measures) {
    if (measure.key.kind == "gradient" && measure.is_matched && measure.size > 0)
      allowed.push_back(measure.allowed() / measure.size);
  }
  std::ranges::sort(allowed);
  return allowed.empty() ? 0 : allowed[(allowed.size() - 1) / 2];
}

}  // namespace

TrialReport report_on(const ParityTrial& trial) {
  TrialReport report{trial.dtype(), trial.floors_in_16_bits.has_value()};
  std::map<int, std::vector<TensorKey>> steps;
  for (TensorKey& key : keys_in(trial.whole)) steps[key.step].push_back(std::move(key));
  Measurer measurer(trial);
  for (const auto& [step, keys] : steps) {
    std::vector<Measure> measures;
    for (const TensorKey& key : keys) measures.push_back(measurer.measure(key).first);
    const StepGraph graph(measures, trial.whole.account);
    for (const Measure& measure : measures) {
      const bool counts = measure.agrees() || graph.diverges(measure);
      report.compared += counts ? 1 : 0;
      report.parameters_compared += counts && measure.key.kind == "parameter" ? 1 : 0;
      if (!counts && (!measure.is_matched || graph.results_off() == 0))
        add_once(report.unmatched, measure.key.name.substr(0, measure.key.name.find(" (call ")));
    }
    report.layers = layers_of(measures, graph);
    if (step == 1) report.sensitivity = sensitivity_of(measures);
    if (const Measure* first = graph.first()) {
      report.divergence = divergence_at(*first, graph, trial, measurer);
      break;
    }
  }
  for (const Reply& rank : trial.ranks) {
    for (const TensorKey& key : keys_in(rank)) {
      if (key.kind == "initial" && !trial.whole.values.contains(std::string(kReturnedByUser) + key.text()))
        add_once(report.unmatched, key.name);
    }
  }
  return report;
}

}  // namespace rankdiff
