#include "reports/analysis/grouping.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "cases/model/case_id.h"
#include "cases/model/likeness.h"
#include "reports/analysis/harm.h"
#include "reports/analysis/own_cases.h"
#include "reports/analysis/wording.h"

namespace rankdiff {
namespace {

struct ShrunkCluster {
  Cluster cluster;
  const Investigation* investigation = nullptr;

  [[nodiscard]] const Change& first() const { return *cluster.members.at(0); }
  [[nodiscard]] const Result& minimal() const {
    return investigation != nullptr ? investigation->minimal : first().evidence();
  }
};

const Investigation* investigation_of(const Cluster& cluster, const Run* run) {
  for (std::size_t i = 0; run != nullptr && i < run->investigations.size(); ++i) {
    const Investigation& investigation = run->investigations[i];
    const bool of_flake = !investigation.minimal.flaky.empty();
    const auto began_it = [&](const Change* change) {
      return change->evidence().case_id == investigation.case_id &&
             change->evidence().cell == investigation.cell &&
             of_flake == (change->kind == FindingKind::flaky);
    };
    if (std::ranges::any_of(cluster.members, began_it)) return &investigation;
  }
  return nullptr;
}

// The id without its inputs and its size.
CaseId call_of(const Result& minimal, const ReportContext& context) {
  return context.roles_of(minimal.case_id)
      .without(parse_case_id(minimal.case_id),
               {Role::values, Role::sample, Role::single_input, Role::shape, Role::size});
}

// Which values and which small shape show a fault is partly luck, so minimal cases are compared without them.
std::string signature_of(const Result& minimal, CaseTable& table) {
  const bool small = holds(parse_condition("elements<=64"), table.traits(minimal.case_id, minimal.cell));
  return to_string(call_of(minimal, table.context())) + (small ? " small " : " large ") + family_of(minimal);
}

// The options that shrinking could not take away.
CaseId options_of(const Result& minimal, const ReportContext& context) {
  return context.roles_of(minimal.case_id)
      .without(call_of(minimal, context), {Role::ranks, Role::operand, Role::subject});
}

// Shrinking can end in several places that need the same options.
bool need_the_same_options(const Result& a, const Result& b, const ReportContext& context) {
  const CaseId options = options_of(a, context);
  return !options.settings.empty() && options == options_of(b, context) && a.symptom == b.symptom &&
         a.model == b.model && context.subject_of(a.case_id) == context.subject_of(b.case_id);
}

bool share_a_cause(const ShrunkCluster& a, const ShrunkCluster& b, CaseTable& table) {
  const Result& one = a.first().evidence();
  const Result& other = b.first().evidence();
  if (a.cluster.bucket != b.cluster.bucket) return false;
  // The same exception from the same line, even where the specification excuses one of the two.
  const bool raised = one.status == Status::error || one.status == Status::unsupported;
  if (raised && !one.origin.empty() && one.origin == other.origin && one.symptom == other.symptom)
    return true;
  if (a.investigation == nullptr) return false;
  if (a.cluster.bucket == "flaky")
    return b.investigation != nullptr && !a.investigation->after.empty() &&
           a.investigation->after == b.investigation->after;

  const Result& minimal = a.minimal();
  if (is_another_mistake(minimal, b.minimal()) || is_another_mistake(b.minimal(), minimal)) return false;
  if (b.investigation != nullptr && (signature_of(minimal, table) == signature_of(b.minimal(), table) ||
                                     need_the_same_options(minimal, b.minimal(), table.context())))
    return true;
  return !b.cluster.condition.empty() && family_of(minimal) == family_of(other) &&
         holds(b.cluster.condition, table.traits(minimal.case_id, minimal.cell));
}

// Clusters that there was no time for are not left to flood the report.
bool look_alike(const ShrunkCluster& a, const ShrunkCluster& b, const ReportContext& context) {
  const Result& one = a.first().evidence();
  const Result& other = b.first().evidence();
  return a.investigation == nullptr && b.investigation == nullptr && a.cluster.bucket == b.cluster.bucket &&
         one.known.empty() && a.cluster.bucket != "flaky" && one.symptom == other.symptom &&
         one.model == other.model && context.subject_of(one.case_id) == context.subject_of(other.case_id);
}

std::vector<std::vector<const ShrunkCluster*>> merged(const std::vector<ShrunkCluster>& all,
                                                      CaseTable& table) {
  std::vector<std::size_t> home(all.size());
  std::iota(home.begin(), home.end(), std::size_t{0});
  for (std::size_t a = 0; a < all.size(); ++a) {
    for (std::size_t b = 0; b < all.size(); ++b) {
      if (home[a] != home[b] &&
          (share_a_cause(all[a], all[b], table) || look_alike(all[a], all[b], table.context())))
        std::ranges::replace(home, std::size_t{home[a]}, std::size_t{home[b]});
    }
  }
  std::map<std::size_t, std::vector<const ShrunkCluster*>> by_home;
  for (std::size_t i = 0; i < all.size(); ++i) by_home[home[i]].push_back(&all[i]);
  std::vector<std::vector<const ShrunkCluster*>> groups;
  for (auto& [index, group] : by_home) groups.push_back(std::move(group));
  return groups;
}

// The cluster whose minimal case the finding shows.
const ShrunkCluster& leader_of(const std::vector<const ShrunkCluster*>& group, const ReportContext& context) {
  return **std::ranges::min_element(group, {}, [&](const ShrunkCluster* shrunk) {
    const Change& first = shrunk->first();
    const bool passed = first.before != nullptr && first.before->status == Status::pass;
    const bool confirmed =
        shrunk->investigation != nullptr && shrunk->investigation->repeatability == kAlways;
    const CaseSize size = context.size_of(shrunk->minimal().case_id);
    return std::tuple(first.kind, !passed, !is_failure(shrunk->minimal().status), !confirmed,
                      std::get<1>(size), std::get<2>(size), size);
  });
}

// What the group's cases in the minimal case's suite have in common, against the passes of that suite.
Description description_of(const std::vector<const ShrunkCluster*>& group, const ShrunkCluster& leader,
                           CaseTable& table) {
  const Result& minimal = leader.minimal();
  const std::string suite = suite_of(minimal.case_id);
  const bool is_fix = leader.first().kind == FindingKind::fixed;
  Description description;
  Experiments experiments;
  for (const auto& [key, value] : options_of(minimal, table.context()).settings)
    experiments.keys.push_back(key);
  std::set<const Traits*> failing;
  Rows passing = table.passing(suite, leader.first().after->cell);
  const auto add = [&](const Result& result) {
    const Traits& traits = table.traits(result.case_id, result.cell);
    if (traits.at("suite") == suite) {
      failing.insert(&traits);
    } else {
      description.other_suites.insert(traits.at("suite"));
    }
  };
  for (const ShrunkCluster* shrunk : group) {
    for (const Change* change : shrunk->cluster.members) add(change->evidence());
    add(shrunk->minimal());
    if (shrunk->investigation == nullptr || is_fix) continue;
    for (const std::string& id : shrunk->investigation->passing) {
      if (id.starts_with(suite + "/")) experiments.passing.push_back(&table.traits(id, minimal.cell));
    }
  }
  passing.insert(passing.end(), experiments.passing.begin(), experiments.passing.end());
  std::erase_if(passing, [&](const Traits* traits) {
    return failing.contains(traits);
  });  // those that drift, or are fixed

  const KeyRoles& roles = table.context().roles_of(minimal.case_id);
  const std::string key = roles.key_for(Role::subject);
  std::set<std::string> subjects;
  for (const Traits* traits : failing) {
    if (traits->contains(key)) subjects.insert(traits->at(key));
  }
  description.subject = {{"suite", {suite}}};
  if (!subjects.empty() && subjects.size() <= 3)
    description.subject.push_back({key, {subjects.begin(), subjects.end()}});
  passing = rows_where(passing, description.subject);
  description.condition = shared_condition({failing.begin(), failing.end()}, passing, experiments, roles,
                                           table.context().preconditions);
  description.exact = rows_where(passing, description.condition).empty();
  description.informed = !passing.empty();
  return description;
}

Group group_of(const std::vector<const ShrunkCluster*>& group, CaseTable& table,
               const ReportContext& context) {
  const ShrunkCluster& leader = leader_of(group, context);
  const Change& first = leader.first();
  const Result& minimal = leader.minimal();
  Group made{{.kind = first.kind,
              .symptom = symptom_in_words(first, minimal),
              .minimal = minimal.case_id,
              .known = first.evidence().known,
              .inherited = true,
              .status = std::string(name_of(minimal.status)),
              .diagnosis = diagnosis_in_words(first, minimal),
              .model = minimal.model,
              .detail = minimal.detail},
             &first.evidence()};
  Finding& finding = made.finding;
  finding.severity = harm_shown_by(first, minimal);
  std::set<std::string> cases;
  std::set<std::string> cells;
  for (const ShrunkCluster* shrunk : group) {
    for (const Change* change : shrunk->cluster.members) {
      cases.insert(change->after->case_id);
      cells.insert(change->after->cell);
      made.results.push_back(change->after);
      ++finding.spread[change->after->cell][suite_of(change->after->case_id)];
      finding.severity = std::min(finding.severity, harm_shown_by(*change, change->evidence()));
      finding.inherited = finding.inherited && change->inherited;
    }
    if (shrunk->investigation == nullptr && first.kind != FindingKind::drift &&
        first.kind != FindingKind::fixed && !is_user_case(minimal.case_id))
      made.representatives.push_back({shrunk->first().kind, shrunk->first().after});
  }
  finding.cases = cases.size();
  finding.case_ids = {cases.begin(), cases.end()};
  finding.cells = {cells.begin(), cells.end()};
  if (leader.investigation != nullptr) {
    finding.repeatability = leader.investigation->repeatability;
    finding.after = leader.investigation->after;
  }

  if (is_user_case(minimal.case_id)) describe_own_case(finding, first, context);
  const auto defect = context.defects.find(finding.known);
  if (defect != context.defects.end() && first.kind != FindingKind::flaky) {
    finding.title = defect->second.title;
    finding.condition = defect->second.condition;
    finding.waived = defect->second.waived && first.kind == FindingKind::regression;
  } else if (!is_user_case(minimal.case_id)) {
    const Description description = description_of(group, leader, table);
    finding.title = title_in_words(description, first.kind, minimal.status, context);
    finding.condition = last_line(to_string(description.subject) + " " + to_string(description.condition));
  }
  return made;
}

}  // namespace

std::vector<Group> group_changes(const std::vector<Change>& changes, const Run& run, const Run* earlier,
                                 const ReportContext& context) {
  CaseTable table(run, context);
  std::vector<ShrunkCluster> shrunk;
  for (Cluster& cluster : clusters_of(changes, table)) {
    const FindingKind kind = cluster.members.at(0)->kind;
    const Investigation* investigation = investigation_of(cluster, kind == FindingKind::fixed   ? earlier
                                                                   : kind == FindingKind::drift ? nullptr
                                                                                                : &run);
    shrunk.push_back({std::move(cluster), investigation});
  }
  std::vector<Group> groups;
  for (const std::vector<const ShrunkCluster*>& group : merged(shrunk, table))
    groups.push_back(group_of(group, table, context));
  std::ranges::stable_sort(groups, std::greater<>(), [](const Group& group) { return group.finding.cases; });
  return groups;
}

}  // namespace rankdiff
