#include "cases/names/listing.h"

#include "cases/random.h"

namespace rankdiff {
namespace {

struct Stack {
  std::string wrapper;
  std::string inner;
};

std::vector<Stack> common_stacks() {
  return {{"fsdp1", "none"},
          {"fsdp1", "checkpoint,fsdp1"},
          {"fully_shard", "checkpoint,compile,fully_shard"},
          {"ddp,compile", "checkpoint"},
          {"checkpoint", "compile"}};
}

std::vector<Stack> all_stacks() {
  std::vector<Stack> stacks;
  for (const char* wrapper : {"none", "checkpoint", "compile", "checkpoint,compile", "compile,checkpoint", "ddp",
                              "ddp,compile", "compile,ddp", "checkpoint,ddp"}) {
    for (const char* inner : {"none", "checkpoint", "compile"}) stacks.push_back({wrapper, inner});
  }
  for (const std::string fsdp : {"fsdp1", "fully_shard"}) {
    for (const std::string& wrapper : {fsdp, "checkpoint," + fsdp, fsdp + ",compile", "compile," + fsdp}) {
      for (const std::string& inner : Strings{"none", fsdp, "checkpoint," + fsdp, fsdp + ",checkpoint", "compile," + fsdp})
        stacks.push_back({wrapper, inner});
    }
    stacks.push_back({"none", fsdp});
  }
  return stacks;
}

// Every way of asking one stack for its names.
std::vector<CaseId> questions(const Stack& stack, int world) {
  std::vector<CaseId> ids;
  for (const char* api : {"named_parameters", "named_buffers", "state_dict", "get_model_state_dict"}) {
    const CaseId id{"names",
                    {{"world", std::to_string(world)}, {"wrapper", stack.wrapper}, {"inner", stack.inner}, {"api", api}}};
    ids.push_back(id);
    if (mentions(stack.wrapper + stack.inner, "fsdp1")) ids.push_back(id.with("context", "summon_full_params"));
  }
  return ids;
}

CaseId with_drawn_tree(const CaseId& id, const std::string& naming, Random& random) {
  const bool has_fsdp1 = mentions(*id.find("wrapper") + *id.find("inner"), "fsdp1");
  const bool orig_params = has_fsdp1 && random.one_in(2);
  const bool shared = random.one_in(2);
  return id.with("naming", naming)
      .with("depth", "2")
      .with("orig_params", orig_params ? "1" : "0")
      .with("shared", shared ? "1" : "0")
      .with("seed", std::to_string(random.below(1000)));
}

}  // namespace

void list_names(const Listing& listing, const std::function<void(const CaseId&)>& visit) {
  using Part = Listing::Part;
  // Names do not depend on the world size, so outside `full` the other sizes get a share of the stacks.
  const bool is_main = listing.world == 2 || listing.part == Part::full;
  if (listing.world > 8 || (!is_main && listing.part != Part::nightly)) return;
  const bool is_wide = is_main && (listing.part == Part::nightly || listing.part == Part::full);
  Random random(listing.seed + 16 * static_cast<std::uint64_t>(listing.part) + listing.world);
  for (const Stack& stack : is_wide ? all_stacks() : common_stacks()) {
    for (const CaseId& id : questions(stack, listing.world)) {
      if (is_main && listing.part != Part::seeded) visit(id);
      visit(with_drawn_tree(id, is_main ? "lookalike" : "plain", random));
      if (is_wide && *id.find("inner") == kNone) visit(id.with("naming", "suffixed"));
    }
  }
}

}  // namespace rankdiff
