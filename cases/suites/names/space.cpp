#include "cases/suites/names/space.h"

#include <algorithm>

namespace rankdiff {
namespace {

bool has_fsdp1(const Picks& picks) {
  return mentions(picks["wrapper"], "fsdp1") || mentions(picks["inner"], "fsdp1");
}

// The first torch.compile of a rank imports for half a second, and no name depends on the world size.
bool is_affordable(const Picks& picks, std::string_view wrappers) {
  return !mentions(wrappers, "compile") || picks["world"] == "2";
}

Factor outer_wrappers() {
  return {
      "wrapper",
      {"fsdp1", "checkpoint,fsdp1", "compile,fsdp1", "fsdp1,compile", "fully_shard", "checkpoint,fully_shard",
       "compile,fully_shard", "fully_shard,compile", "ddp", "checkpoint,ddp", "compile,ddp", "ddp,compile",
       "checkpoint", "compile", "checkpoint,compile", "compile,checkpoint", "none"},
      is_affordable};
}

// A submodule is sharded under a root that is sharded in the same way, or under a bare one.
Factor inner_wrappers() {
  return {"inner",
          {"none", "checkpoint", "compile", "fsdp1", "checkpoint,fsdp1", "fsdp1,checkpoint", "compile,fsdp1",
           "fully_shard", "checkpoint,compile,fully_shard", "fully_shard,checkpoint"},
          [](const Picks& picks, std::string_view inner) {
            return is_affordable(picks, inner) &&
                   std::ranges::all_of(Strings{"fsdp1", "fully_shard"}, [&](const std::string& sharding) {
                     return !mentions(inner, sharding) || mentions(picks["wrapper"], sharding) ||
                            picks["wrapper"] == "none";
                   });
          }};
}

}  // namespace

Space names_space(const std::vector<int>& worlds) {
  Strings sizes;
  for (const int world : worlds) sizes.push_back(std::to_string(world));
  const Factor depth{"depth", {"1", "2", "0"}, [](const Picks& picks, std::string_view value) {
                       return value != "0" || picks["inner"] == "none";
                     }};
  return {
      .factors = {{"world", sizes},
                  outer_wrappers(),
                  inner_wrappers(),
                  {"api", {"named_parameters", "named_buffers", "state_dict", "get_model_state_dict"}},
                  factor_if("context", {"summon_full_params"}, has_fsdp1),
                  factor_if("orig_params", {"1"}, has_fsdp1),
                  depth,
                  {"shared", {"0", "1"}},
                  {.name = "naming", .values = {"plain", "lookalike", "embedded"}, .isolated = {"embedded"}},
                  {"seed", {"0", "1", "2", "3"}}},
      .smoke = {{"wrapper=fsdp1", "inner=none|fsdp1", "api", "context"},
                {"wrapper=fsdp1|checkpoint", "api", "context", "naming=embedded"},
                {"wrapper=ddp", "api=get_model_state_dict", "depth=2", "naming=lookalike", "seed"}},
      .nightly = {{"wrapper", "inner", "api", "context"}, {"wrapper", "api", "context", "naming"}},
      .full = {"wrapper", "inner", "api", "context", "orig_params", "depth", "shared", "naming"},
      .nightly_samples = 300};
}

}  // namespace rankdiff
