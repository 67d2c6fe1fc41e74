#include "reports/analysis/clusters.h"

#include <algorithm>
#include <set>

#include "cases/model/case_id.h"
#include "cases/model/cell_id.h"
#include "cases/model/likeness.h"
#include "reports/analysis/wording.h"

namespace rankdiff {
namespace {

constexpr std::size_t kMostPassesKept = 6000;  // a suite
constexpr std::size_t kMostClustersOfAKind = 40;
// A condition that leaves the operation out is believed only if it holds across more operations than this.
constexpr std::size_t kFewSubjects = 3;

using Members = std::vector<const Change*>;

// Failures that the baseline lacks go with the regressions of their cause.
std::string bucket_of(const Change& change, const std::set<std::string>& regressed) {
  if (change.kind == FindingKind::drift)
    return change.before->order == change.after->order ? "drift" : "drift of order";
  if (change.kind == FindingKind::flaky) return "flaky";
  const std::string& known = change.evidence().known;
  if (change.kind == FindingKind::fixed) return "fixed " + known;
  return (change.inherited && (known.empty() || regressed.contains(known)) ? "inherited " : "new ") + known;
}

void sort_simplest_first(Members& members, const ReportContext& context) {
  std::vector<std::tuple<FindingKind, bool, CaseSize, const Change*>> keyed;
  for (const Change* change : members) {
    const bool passed = change->before != nullptr && change->before->status == Status::pass;
    keyed.emplace_back(change->kind, !passed, context.size_of(change->after->case_id), change);
  }
  std::ranges::sort(keyed);
  std::ranges::transform(keyed, members.begin(), [](const auto& entry) { return std::get<3>(entry); });
}

void split_by(const Members& members, const std::function<std::string(const Change*)>& key,
              const std::string& bucket, std::vector<Cluster>& clusters) {
  std::map<std::string, Members> parts;
  for (const Change* change : members) parts[key(change)].push_back(change);
  for (auto& [name, part] : parts) clusters.push_back({std::move(part), bucket});
}

// Covers the failures of one suite and family with conditions, each grown round the simplest that is left.
void cover(Members left, const std::string& bucket, CaseTable& table, std::vector<Cluster>& clusters) {
  const auto traits = [&](const Change* change) {
    return &table.traits(change->after->case_id, change->after->cell);
  };
  const KeyRoles& roles = table.context().roles_of(left.at(0)->after->case_id);
  const std::string subject = roles.key_for(Role::subject);
  const Rows& passing = table.passing(traits(left.at(0))->at("suite"), left[0]->after->cell);
  for (std::size_t made = 0; !left.empty() && made < kMostClustersOfAKind; ++made) {
    const Traits& seed = *traits(left[0]);
    Rows failing;
    std::ranges::transform(left, std::back_inserter(failing), traits);
    Condition condition = condition_round(seed, failing, passing, roles);
    if (condition.empty()) break;

    std::set<std::string> subjects;
    for (const Change* change : left) {
      if (holds(condition, *traits(change))) subjects.insert(table.subject_of(*change));
    }
    if (seed.contains(subject) && subjects.size() <= kFewSubjects)
      condition.push_back({subject, {seed.at(subject)}});
    condition.push_back({"suite", {seed.at("suite")}});
    const auto rest = std::stable_partition(
        left.begin(), left.end(), [&](const Change* change) { return holds(condition, *traits(change)); });
    clusters.push_back({{left.begin(), rest}, bucket, condition});
    left.erase(left.begin(), rest);
  }
  // Without passes to learn from, only the look of a failure is left to go by.
  split_by(
      left,
      [&](const Change* change) {
        return table.subject_of(*change) +
               (change->evidence().status == Status::mismatch ? change->evidence().symptom : "");
      },
      bucket, clusters);
}

}  // namespace

const Traits& CaseTable::traits(const std::string& case_id, const std::string& cell) {
  const std::string backend = CellId(cell).backend;
  const auto [entry, is_new] = traits_.try_emplace(backend + " " + case_id);
  if (!is_new) return entry->second;
  if (context_.traits_of) entry->second = context_.traits_of(case_id);
  const CaseId id = parse_case_id(case_id);
  entry->second.insert(id.settings.begin(), id.settings.end());
  entry->second.insert({{"suite", id.suite}, {"backend", backend}});
  return entry->second;
}

const Rows& CaseTable::passing(const std::string& suite, const std::string& cell) {
  const std::string server = CellId(cell).server();
  const auto [rows, is_new] = passing_.try_emplace(server + "/" + suite);
  if (!is_new) return rows->second;
  const auto for_each_pass = [&, prefix = suite + "/"](const std::function<void(const Result&)>& visit) {
    for (const CellResults& entry : run_.cells) {
      if (entry.cell.server() != server) continue;
      for (const auto& [id, result] : entry.results) {
        if (result.status == Status::pass && id.starts_with(prefix)) visit(result);
      }
    }
  };
  std::size_t passes = 0;
  for_each_pass([&](const Result&) { ++passes; });
  for_each_pass([&, &kept = rows->second](const Result& pass) {
    if (stable_hash(pass.case_id) / 256 % passes < kMostPassesKept)
      kept.push_back(&traits(pass.case_id, pass.cell));
  });
  return rows->second;
}

std::vector<Cluster> clusters_of(const std::vector<Change>& changes, CaseTable& table) {
  std::set<std::string> regressed;
  for (const Change& change : changes) {
    if (change.kind == FindingKind::regression) regressed.insert(change.after->known);
  }
  std::map<std::pair<std::string, std::string>, Members> kinds;
  for (const Change& change : changes) {
    const Result& evidence = change.evidence();
    const bool by_cause =
        evidence.known.empty() && change.kind != FindingKind::drift && change.kind != FindingKind::flaky;
    const std::string kind = is_user_case(evidence.case_id)
                                 ? table.subject_of(change) + " " + family_of(evidence)
                             : by_cause ? suite_of(evidence.case_id) + " " + family_of(evidence)
                                        : "";
    kinds[{bucket_of(change, regressed), kind}].push_back(&change);
  }

  std::vector<Cluster> clusters;
  for (auto& [key, members] : kinds) {
    const auto& [bucket, kind] = key;
    sort_simplest_first(members, table.context());
    if (is_user_case(members[0]->after->case_id)) {
      clusters.push_back({std::move(members), join({bucket, kind}, " ")});
    } else if (bucket == "drift") {
      split_by(
          members,
          [&](const Change* change) {
            return table.subject_of(*change) + (changes_method(*change) ? " method" : "");
          },
          bucket, clusters);
    } else if (bucket == "flaky") {
      split_by(
          members, [&](const Change* change) { return table.subject_of(*change) + change->after->flaky; },
          bucket, clusters);
    } else if (kind.empty()) {
      clusters.push_back({std::move(members), bucket});
    } else {
      cover(std::move(members), bucket, table, clusters);
    }
  }
  return clusters;
}

}  // namespace rankdiff
