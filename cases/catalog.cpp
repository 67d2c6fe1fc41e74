#include "cases/catalog.h"

#include <fmt/core.h>

#include "cases/model/error.h"

namespace rankdiff {

const std::vector<Suite>& suites() {
  static const std::vector<Suite> all = {
      redistribute_suite(), to_local_suite(),      from_local_suite(), distribute_suite(), local_map_suite(),
      collective_suite(),   float8_linear_suite(), cast_suite(),       scaled_mm_suite(),  nccl_suite()};
  return all;
}

const Suite& suite_named(std::string_view name) {
  Strings names;
  for (const Suite& suite : suites()) {
    if (suite.name == name) return suite;
    names.push_back(suite.name);
  }
  throw UsageError(fmt::format("there is no suite '{}'; {}", name, hint(name, names)));
}

Case parse_case(std::string_view id) {
  try {
    const CaseId parsed = parse_case_id(id);
    return {suite_named(parsed.suite), parsed.settings};
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("malformed case id '{}': {}", id, error.what()));
  }
}

std::map<std::string, std::string> trait_phrases() {
  return {{"uneven=1", "a shard is uneven"},
          {"uneven=0", "all shards are even"},
          {"nested=1", "shards are nested"},
          {"nested_strided=1", "a strided shard is nested"},
          {"unit_axis=1", "a mesh dimension has one rank"},
          {"strided_shard=1", "a shard is strided"},
          {"falling_ranks=1", "the mesh's ranks do not ascend"},
          {"partial_sum=1", "a placement is Psum"},
          {"partial_avg=1", "a placement is Pavg"},
          {"partial_prod=1", "a placement is Pprod"},
          {"gathers>=1", "shards are gathered"},
          {"reduces>=1", "a Partial is reduced"},
          {"cuts>=1", "shards are cut"},

          {"overflows=1", "an input overflows"},
          {"autocast_differs=1", "autocast is to another type than the weight's"},
          {"elements>=1", "the tensor is not empty"},
          {"elements=0", "the tensor is empty"},
          {"members>=2", "the group has several members"},
          {"world>=2", "there are several ranks"}};
}

}  // namespace rankdiff
