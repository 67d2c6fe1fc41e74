#include "cases/suites/names/holding.h"

#include <fmt/core.h>

namespace rankdiff {

void expect_members(Plan& plan, const std::string& name, const std::string& rule,
                    const std::vector<Member>& members, const Mesh& mesh) {
  const auto shards = static_cast<int>(mesh.shape.back());
  for (std::size_t i = 0; i < members.size(); ++i) {
    const std::string item = fmt::format("{}[{}]", name, i);
    const Member& member = members[i];
    if (member.holding == Holding::rows) {
      Placements placements(mesh.shape.size());
      placements.back() = Shard{0};
      plan.checks.push_back(
          {item, rule,
           LogicalCheck{mesh, placements, std::vector<bool>(placements.size()), {{member.value}, false}}});
      continue;
    }
    for (int rank = 0; rank < mesh.size(); ++rank) {
      Tensor held =
          member.holding == Holding::flat ? flat_shard(member.value, shards, rank % shards) : member.value;
      if (member.holding == Holding::pieces) held.shape = {element_count(held.shape)};
      plan.checks.push_back({item, rule, LocalCheck{rank, {{held}, false}}});
    }
  }
}

}  // namespace rankdiff
