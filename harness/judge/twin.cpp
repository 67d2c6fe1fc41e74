#include "harness/judge/twin.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "cases/core/notation.h"
#include "cases/core/suite.h"
#include "cases/model/error.h"
#include "harness/judge/reported.h"
#include "harness/judge/twin_diagnosis.h"

namespace rankdiff {
namespace {

// "/step 1/gradient" for "/step 1/gradient/up.weight".
std::string group_of(const std::string& name) { return name.substr(0, name.rfind('/')); }
std::string kind_of(const std::string& name) { return split(name, '/').at(2); }

std::string in_words(const std::string& name) {
  const Strings parts = split(name, '/');
  if (parts.at(3) == "#") return fmt::format("in {}, the {}", parts[1], parts[2]);
  if (parts[3].starts_with('#')) return fmt::format("in {}, {} {}", parts[1], parts[2], parts[3].substr(1));
  return fmt::format("in {}, the {} of {}", parts[1], parts[2], parts[3]);
}

// The sign of zero and the payload of a NaN do not count.
bool is_near(double a, double b, double allowed) {
  return a == b || std::abs(a - b) <= allowed || (std::isnan(a) && std::isnan(b));
}

bool has_same_numbers(const Tensor& a, const Tensor& b) {
  return std::ranges::equal(numbers_in(a), numbers_in(b),
                            [](double x, double y) { return is_near(x, y, 0); });
}

void require_distinct(const std::string& where, const Tensor& draw) {
  if (std::set(draw.elements.begin(), draw.elements.end()).size() < draw.elements.size())
    throw Wrong{"values", where + " has the same random number twice", {}, {"shards drawn alike"}};
}

bool is_zero(const Tensor& tensor) {
  return std::ranges::all_of(tensor.elements, [&](Bits bits) { return number_in(tensor.dtype, bits) == 0; });
}

// One copy of a whole tensor: a rank's own, or that which the ranks of a mesh hold together.
struct Copy {
  std::string where;
  Tensor whole;
  std::string disagreement;  // between replicas within the mesh
};

class TwinChecker {
 public:
  TwinChecker(const Check& check, const std::vector<Reply>& replies, std::vector<Compared>* log)
      : check_(check), twin_(std::get<TwinCheck>(check.what)), replies_(replies), log_(log) {}

  [[nodiscard]] std::vector<Problem> problems(bool is_early) const {
    for (const Strings& group : names_by_group()) {
      if (is_early &&
          !std::ranges::all_of(group, [&](const std::string& name) { return is_everywhere(name); }))
        break;
      double scale = twin_.least_scale;
      for (const std::string& name : group) {
        const Tensor* right = twin_value(twin_, name);
        for (const double number : right != nullptr ? numbers_in(*right) : std::vector<double>())
          scale = std::max(scale, std::isfinite(number) ? std::abs(number) : 0);
      }
      std::vector<Problem> found;
      for (const std::string& name : group) {
        try {
          compare(name, scale);
        } catch (const Wrong& wrong) {
          found.push_back({fmt::format("wrong {} in {}", wrong.kind, kind_of(name)),
                           fmt::format("{}: {}", check_.rule, wrong.text), wrong.diagnoses});
        }
      }
      if (!found.empty()) return found;
    }
    return {};
  }

 private:
  [[nodiscard]] bool is_everywhere(const std::string& name) const {
    return std::ranges::all_of(replies_,
                               [&](const Reply& reply) { return reply.values.contains(check_.name + name); });
  }

  // In the twin's order, with what only the ranks have.
  [[nodiscard]] std::vector<Strings> names_by_group() const {
    Strings names;
    for (const auto& [name, tensor] : twin_.twin) {
      if (!name.ends_with(kSoFar)) names.push_back(name);
    }
    for (const Reply& reply : replies_) {
      for (const auto& [name, value] : reply.values) {
        if (name.starts_with(check_.name + "/")) names.push_back(name.substr(check_.name.size()));
      }
    }
    std::vector<Strings> groups;
    std::map<std::string, std::size_t> places;
    std::set<std::string> seen;
    for (const std::string& name : names) {
      const auto [place, is_new] = places.try_emplace(group_of(name), groups.size());
      if (is_new) groups.emplace_back();
      if (seen.insert(name).second) groups[place->second].push_back(name);
    }
    return groups;
  }

  [[nodiscard]] Copy assembled(const std::string& name, const GlobalLayout& global) const {
    const std::string full_name = check_.name + name;
    const Reported held(full_name, replies_);
    DistTensor tensor{ascending_mesh(global.mesh), {}, global.shape};
    try {
      tensor.placements = with_positive_dims(parse_placements(global.placements), global.shape.size());
      require(fits(tensor.placements, global.shape.size()) && tensor.placements.size() == global.mesh.size(),
              "");
    } catch (const UsageError&) {
      throw Wrong{"placements", fmt::format("{} has the placements {}", in_words(name), global.placements)};
    }
    for (const int rank : global.mesh_ranks) {
      const auto index = static_cast<int>(tensor.locals.size());
      const Tensor& local = tensor.locals.emplace_back(held.local(rank, true));
      const GlobalLayout& own = held.value(rank).global.value_or(global);
      if (own.placements != global.placements || own.shape != global.shape)
        throw Wrong{"placements", in_words(name) + " has another layout on rank " + std::to_string(rank)};
      require_form(fmt::format("{} on rank {} does not fit the DTensor's own metadata: its local tensor",
                               in_words(name), rank),
                   local, own.dtype.value_or(tensor.dtype()),
                   shape_of(region_of(tensor.shape, tensor.mesh, tensor.placements, index)));
    }
    Copy copy{fmt::format("on rank{} {}", global.mesh_ranks.size() > 1 ? "s" : "",
                          spell_list({global.mesh_ranks.begin(), global.mesh_ranks.end()}, ", ")),
              logical_value(tensor)};
    const DistTensor agreed = from_terms(terms_of(tensor), tensor.mesh, tensor.placements);
    for (std::size_t i = 0; i < tensor.locals.size(); ++i) {
      if (!has_same_numbers(tensor.locals[i], agreed.locals[i]))
        copy.disagreement = fmt::format("on rank {}", global.mesh_ranks[i]);
    }
    return copy;
  }

  [[nodiscard]] std::vector<Copy> copies_of(const std::string& name, int& holders) const {
    const std::string full_name = check_.name + name;
    std::vector<Copy> copies;
    std::set<std::vector<int>> meshes;
    for (int rank = 0; rank < std::ssize(replies_); ++rank) {
      const auto found = replies_[rank].values.find(full_name);
      if (found == replies_[rank].values.end()) continue;
      ++holders;
      const std::optional<GlobalLayout>& global = found->second.global;
      if (!global) {
        copies.push_back({fmt::format("on rank {}", rank), Reported(full_name, replies_).local(rank, false)});
      } else if (is_on_all(full_name, global->mesh_ranks) && meshes.insert(global->mesh_ranks).second) {
        copies.push_back(assembled(name, *global));
      }
    }
    return copies;
  }

  [[nodiscard]] bool is_on_all(const std::string& full_name, const std::vector<int>& ranks) const {
    return std::ranges::all_of(ranks, [&](int rank) {
      return rank >= 0 && rank < std::ssize(replies_) && replies_[rank].values.contains(full_name);
    });
  }

  void compare(const std::string& name, double scale) const {
    int holders = 0;
    const std::vector<Copy> copies = copies_of(name, holders);
    const Tensor* right = twin_value(twin_, name);
    const bool zero_is_none = contains(twin_.zero_is_none, kind_of(name));
    if (right == nullptr) {
      const auto is_excused = [&](const Copy& copy) { return zero_is_none && is_zero(copy.whole); };
      if (!copies.empty() && std::ranges::all_of(copies, is_excused)) return;
      const bool has_values = !copies.empty() && !is_zero(copies[0].whole);
      throw Wrong{"names",
                  in_words(name) + " is there, and one process has none",
                  {},
                  {has_values ? "a tensor too many" : "zeros in place of None"}};
    }
    try {
      for (const Copy& copy : copies) compare_values(name, copy, *right, scale);
    } catch (Wrong& wrong) {
      if (copies.front().whole != copies.back().whole)
        wrong.diagnoses.emplace_back("elements different on each replica");
      throw;
    }
    const int wanted = twin_.of_calls ? static_cast<int>(replies_.size()) : twin_.holders.at(kind_of(name));
    if (holders != wanted && !(zero_is_none && is_zero(*right)))
      throw Wrong{"names",
                  fmt::format("{} is on {}, not on {}", in_words(name), counted(holders, "rank"), wanted),
                  {},
                  {holders < wanted ? "a tensor missing" : "a tensor too many"}};
    for (const Copy& copy : copies) {
      const bool differs = !has_same_numbers(copy.whole, copies[0].whole);
      if (differs || !copy.disagreement.empty())
        throw Wrong{"replicas", fmt::format("{} {} differs from its replica", in_words(name),
                                            differs ? copy.where : copy.disagreement)};
    }
  }

  void compare_values(const std::string& name, const Copy& copy, const Tensor& right, double scale) const {
    const std::string where = in_words(name) + " " + copy.where;
    require_form(where, copy.whole, right.dtype, right.shape);
    if (kind_of(name) == kDraw) return twin_.draws_differ ? require_distinct(where, copy.whole) : void();
    // What lies within the bound is taken for the twin's value, so that only wrong elements are told of.
    Tensor actual = copy.whole;
    const double allowed = twin_.by_bits ? 0 : twin_.bound * scale;
    for (std::size_t i = 0; i < actual.elements.size(); ++i) {
      if (is_near(number_in(actual.dtype, actual.elements[i]), number_in(right.dtype, right.elements[i]),
                  allowed))
        actual.elements[i] = right.elements[i];
    }
    try {
      require_equal(where, actual, {{right}});
    } catch (Wrong& wrong) {
      if (log_ != nullptr) log_->push_back({where, actual, {{right}}});
      wrong.diagnoses = twin_diagnoses(twin_, name, copy.whole, scale);
      throw;
    }
  }

  const Check& check_;
  const TwinCheck& twin_;
  const std::vector<Reply>& replies_;
  std::vector<Compared>* log_;
};

}  // namespace

const TwinCheck* twin_check_of(const Plan& plan) {
  return plan.checks.empty() ? nullptr : std::get_if<TwinCheck>(&plan.checks[0].what);
}

std::string twin_name_in_words(const std::string& name) { return in_words(name); }

Plan with_twin(Plan plan, const Reply& twin) {
  const std::string& stem = plan.checks.at(0).name;
  std::map<std::size_t, std::pair<std::string, Tensor>> in_order;
  for (const auto& [name, value] : twin.values) {
    if (!name.starts_with(stem + "/")) continue;
    const std::optional<Tensor> tensor = value.view ? read(*value.view) : std::nullopt;
    const auto is_finite = [](double number) { return std::isfinite(number); };
    if (!tensor || (!twin_check_of(plan)->of_calls && !std::ranges::all_of(numbers_in(*tensor), is_finite)))
      throw RunError(fmt::format("the twin's {} is no tensor of finite numbers", name));
    in_order[value.position] = {name.substr(stem.size()), *tensor};
  }
  if (in_order.empty()) throw RunError("the twin returned nothing to compare with");
  for (auto& [position, entry] : in_order)
    std::get<TwinCheck>(plan.checks[0].what).twin.push_back(std::move(entry));
  return plan;
}

std::vector<Problem> check_against_twin(const Check& check, const std::vector<Reply>& replies,
                                        std::vector<Compared>* log) {
  if (std::get<TwinCheck>(check.what).twin.empty()) throw std::logic_error("the twin has not run");
  return TwinChecker(check, replies, log).problems(false);
}

std::vector<Problem> check_early_against_twin(const Check& check, const std::vector<Reply>& replies) {
  const auto& twin = std::get<TwinCheck>(check.what);
  if (!twin.of_calls || twin.twin.empty()) return {};  // it is empty while the twin itself is judged
  return TwinChecker(check, replies, nullptr).problems(true);
}

}  // namespace rankdiff
