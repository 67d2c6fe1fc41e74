#include "reports/analysis/grouping.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "cases/model/case_id.h"
#include "cases/model/likeness.h"
#include "reports/analysis/wording.h"

namespace rankdiff {
namespace {

struct Studied {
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

// Which values and which small shape show a fault is partly luck, so minimal cases are compared without them.
std::string essence_of(const Result& minimal, CaseTable& table) {
  const Traits& traits = table.traits(minimal.case_id, minimal.cell);
  const bool small = holds(parse_condition("elements<=64"), traits);
  return to_string(
             parse_case_id(minimal.case_id).without({"values", "seed", "shape", "first", "count", "input"})) +
         (small ? " small " : " large ") + family_of(minimal);
}

// What a minimal case says beside its size, its values and its plain placements.
CaseId skeleton_of(const Result& minimal) {
  return parse_case_id(minimal.case_id)
      .without({"values", "seed", "shape", "first", "count", "input", "mesh", "world", "from", "to", "op"});
}

// Shrinking can end in several places that need the same keys.
bool need_the_same_keys(const Result& a, const Result& b) {
  return !skeleton_of(a).settings.empty() && skeleton_of(a) == skeleton_of(b) && a.symptom == b.symptom &&
         a.model == b.model && subject_of(parse_case_id(a.case_id)) == subject_of(parse_case_id(b.case_id));
}

bool share_a_cause(const Studied& a, const Studied& b, CaseTable& table) {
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
  if (b.investigation != nullptr && (essence_of(minimal, table) == essence_of(b.minimal(), table) ||
                                     need_the_same_keys(minimal, b.minimal())))
    return true;
  return !b.cluster.condition.empty() && family_of(minimal) == family_of(other) &&
         holds(b.cluster.condition, table.traits(minimal.case_id, minimal.cell));
}

// Clusters that there was no time for are not left to flood the report.
bool look_alike(const Studied& a, const Studied& b) {
  const Result& one = a.first().evidence();
  const Result& other = b.first().evidence();
  return a.investigation == nullptr && b.investigation == nullptr && a.cluster.bucket == b.cluster.bucket &&
         one.known.empty() && a.cluster.bucket != "flaky" && one.symptom == other.symptom &&
         one.model == other.model &&
         subject_of(parse_case_id(one.case_id)) == subject_of(parse_case_id(other.case_id));
}

std::vector<std::vector<const Studied*>> merged(const std::vector<Studied>& all, CaseTable& table) {
  std::vector<std::size_t> home(all.size());
  std::iota(home.begin(), home.end(), std::size_t{0});
  for (std::size_t a = 0; a < all.size(); ++a) {
    for (std::size_t b = 0; b < all.size(); ++b) {
      if (home[a] != home[b] && (share_a_cause(all[a], all[b], table) || look_alike(all[a], all[b])))
        std::ranges::replace(home, std::size_t{home[a]}, std::size_t{home[b]});
    }
  }
  std::map<std::size_t, std::vector<const Studied*>> by_home;
  for (std::size_t i = 0; i < all.size(); ++i) by_home[home[i]].push_back(&all[i]);
  std::vector<std::vector<const Studied*>> groups;
  for (auto& [index, group] : by_home) groups.push_back(std::move(group));
  return groups;
}

// The cluster whose minimal case the finding shows.
const Studied& leader_of(const std::vector<const Studied*>& group) {
  return **std::ranges::min_element(group, {}, [](const Studied* studied) {
    const Change& first = studied->first();
    const bool passed = first.before != nullptr && first.before->status == Status::pass;
    const bool confirmed =
        studied->investigation != nullptr && studied->investigation->repeatability == kAlways;
    const CaseSize size = size_of(parse_case_id(studied->minimal().case_id));
    return std::tuple(first.kind, !passed, !is_failure(studied->minimal().status), !confirmed,
                      std::get<1>(size), std::get<2>(size), size);
  });
}

// What the group's cases in the minimal case's suite have in common, against the passes of that suite.
Description description_of(const std::vector<const Studied*>& group, const Studied& leader,
                           CaseTable& table) {
  const Result& minimal = leader.minimal();
  const std::string suite = parse_case_id(minimal.case_id).suite;
  const bool is_fix = leader.first().kind == FindingKind::fixed;
  Description description;
  Experiments experiments;
  for (const auto& [key, value] : skeleton_of(minimal).settings) experiments.keys.push_back(key);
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
  for (const Studied* studied : group) {
    for (const Change* change : studied->cluster.members) add(change->evidence());
    add(studied->minimal());
    if (studied->investigation == nullptr || is_fix) continue;
    for (const std::string& id : studied->investigation->passing) {
      if (id.starts_with(suite + "/")) experiments.passing.push_back(&table.traits(id, minimal.cell));
    }
  }
  passing.insert(passing.end(), experiments.passing.begin(), experiments.passing.end());
  std::erase_if(passing, [&](const Traits* traits) {
    return failing.contains(traits);
  });  // those that drift, or are fixed

  std::set<std::string> ops;
  for (const Traits* traits : failing) {
    if (traits->contains("op")) ops.insert(traits->at("op"));
  }
  description.subject = {{"suite", {suite}}};
  if (!ops.empty() && ops.size() <= 3) description.subject.push_back({"op", {ops.begin(), ops.end()}});
  passing = rows_where(passing, description.subject);
  description.condition = shared_condition({failing.begin(), failing.end()}, passing, experiments);
  description.exact = rows_where(passing, description.condition).empty();
  description.informed = !passing.empty();
  return description;
}

Group group_of(const std::vector<const Studied*>& group, CaseTable& table, const ReportContext& context) {
  const Studied& leader = leader_of(group);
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
  std::set<std::string> cases;
  std::set<std::string> cells;
  for (const Studied* studied : group) {
    for (const Change* change : studied->cluster.members) {
      cases.insert(change->after->case_id);
      cells.insert(change->after->cell);
      made.results.push_back(change->after);
      ++finding.spread[change->after->cell][split(change->after->case_id, '/')[0]];
      finding.inherited = finding.inherited && change->inherited;
    }
    if (studied->investigation == nullptr && first.kind != FindingKind::drift &&
        first.kind != FindingKind::fixed && !is_user_case(minimal.case_id))
      made.leads.push_back({studied->first().kind, studied->first().after});
  }
  finding.cases = cases.size();
  finding.cells = {cells.begin(), cells.end()};
  if (leader.investigation != nullptr) {
    finding.repeatability = leader.investigation->repeatability;
    finding.after = leader.investigation->after;
  }

  const auto defect = context.defects.find(finding.known);
  if (defect != context.defects.end() && first.kind != FindingKind::flaky) {
    finding.title = defect->second.title;
    finding.condition = defect->second.condition;
    finding.waived = defect->second.waived && first.kind == FindingKind::regression;
  } else if (is_user_case(minimal.case_id)) {
    finding.title =
        title_of_user_case(subject_of(parse_case_id(minimal.case_id)), first.kind, minimal.status);
    if (!minimal.place.empty()) finding.diagnosis += ", from " + minimal.place;
  } else {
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
  std::vector<Studied> studied;
  for (Cluster& cluster : clusters_of(changes, table)) {
    const FindingKind kind = cluster.members.at(0)->kind;
    const Investigation* investigation = investigation_of(cluster, kind == FindingKind::fixed   ? earlier
                                                                   : kind == FindingKind::drift ? nullptr
                                                                                                : &run);
    studied.push_back({std::move(cluster), investigation});
  }
  std::vector<Group> groups;
  for (const std::vector<const Studied*>& group : merged(studied, table))
    groups.push_back(group_of(group, table, context));
  std::ranges::stable_sort(groups, std::greater<>(), [](const Group& group) { return group.finding.cases; });
  return groups;
}

}  // namespace rankdiff
