// The names, order and values that a wrapped module tree lists.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cases/core/keys.h"
#include "cases/suites/names/holding.h"
#include "cases/suites/names/space.h"
#include "cases/suites/names/tree.h"

namespace rankdiff {
namespace {

Key wrappers_key(const std::string& name, const Strings& wrappers) {
  return optional_key({name, [wrappers](std::string_view text) {
                         std::set<std::string> seen;
                         for (const std::string& wrapper : split(text, ','))
                           require(seen.insert(choice_key("", wrappers).normalize(wrapper)).second,
                                   "name each wrapper once");
                         return std::string(text);
                       }});
}

std::string data_parallelism(const Case& c) {
  Strings found;
  if (uses_wrapper(c, Wrapper::fsdp1)) found.emplace_back("fsdp1");
  if (uses_wrapper(c, Wrapper::fully_shard)) found.emplace_back("fully_shard");
  if (uses_wrapper(c, Wrapper::ddp)) found.emplace_back("ddp");
  require(found.size() <= 1, "fsdp1, fully_shard and ddp do not go together; keep one");
  return found.empty() ? std::string(kNone) : found[0];
}

void validate_names(const Case& c) {
  require(data_parallelism(c) == "fsdp1" || (!c.gives("context") && !c.flag("orig_params")),
          "context and orig_params need fsdp1 in wrapper or inner");
  require(c.integer("depth") > 0 || !c.gives("inner"), "inner wraps submodules, and depth=0 has none");
}

std::pair<std::vector<Member>, std::string> listing_and_rule(const Case& c, const Module& root) {
  if (c["api"] == "state_dict") return {state_dict(root), "W4"};
  if (c["api"] == "get_model_state_dict") return {model_state_dict(root), "W5"};
  const Fsdp1State state = c.gives("context")      ? Fsdp1State::summoned
                           : c.flag("orig_params") ? Fsdp1State::original_parameters
                                                   : Fsdp1State::flattened;
  return {c["api"] == "named_buffers" ? named_buffers(root, state) : named_parameters(root, state), "W3"};
}

// The tree as the program builds it. Its wrappers are listed from the inside out.
Argument::Table tree_argument(const Module& module) {
  if (module.wrapper != Wrapper::none) {
    static const Strings names = {"", "fsdp1", "fully_shard", "ddp", "checkpoint", "compile"};
    Argument::Table inner = tree_argument(module.children.at(0));
    std::get<Argument::List>(inner["wrappers"].value)
        .emplace_back(names.at(static_cast<std::size_t>(module.wrapper)));
    return inner;
  }
  Argument::List parameters;
  Argument::List buffers;
  Argument::List children;
  for (const Member& member : module.parameters)
    parameters.emplace_back(Argument::List{member.name, member.identity});
  for (const Member& member : module.buffers)
    buffers.emplace_back(Argument::List{member.name, member.identity, member.persistent});
  for (const Module& child : module.children)
    children.emplace_back(Argument::List{child.name, tree_argument(child)});
  return {{"parameters", parameters},
          {"buffers", buffers},
          {"children", children},
          {"wrappers", Argument::List()}};
}

Plan plan_names(const Case& c, const Conventions& /*conventions*/) {
  const Module root = tree_of(c);
  const std::vector<Tensor> tensors = tensors_of(root);
  auto [members, rule] = listing_and_rule(c, root);
  if (order_is_open(c)) std::ranges::sort(members, {}, &Member::name);
  Strings names;
  for (const Member& member : members) names.push_back("'" + member.name + "'");

  Plan plan{std::vector<std::vector<Buffer>>(c.world()),
            {{"tree", tree_argument(root)}, {"sorts_names", order_is_open(c)}}};
  for (int rank = 0; rank < c.world(); ++rank) {
    for (std::size_t i = 0; i < tensors.size(); ++i)
      plan.buffers[rank].push_back(
          {fmt::format("inputs[{}]", i), lay_out(tensors[i], Layout::contiguous, rank)});
    plan.checks.push_back({"names", rule, FactCheck{rank, "[" + join(names, ", ") + "]"}});
  }
  expect_members(plan, "values", "W6", members, ascending_mesh({c.world()}));
  return plan;
}

// Whether a wrapper that `state_dict` names lies right inside one that it hides.
bool has_prefix_inside(const Module& module, bool is_inside = false) {
  if (is_inside && (module.wrapper == Wrapper::compile || module.wrapper == Wrapper::ddp)) return true;
  const bool hides = module.wrapper == Wrapper::fsdp1 || module.wrapper == Wrapper::checkpoint ||
                     (is_inside && module.wrapper == Wrapper::fully_shard);
  return std::ranges::any_of(module.children,
                             [&](const Module& child) { return has_prefix_inside(child, hides); });
}

// Whether a tensor's key without the wrappers is that of a later tensor with them.
bool keys_clash(const Module& root) {
  const std::vector<Member> stored = state_dict(root);
  auto later = stored.begin();
  return std::ranges::any_of(model_state_dict(root), [&](const Member& member) {
    return std::ranges::count(++later, stored.end(), member.name, &Member::name) > 0;
  });
}

// The one whose methods the program calls. fully_shard changes a module in place, and so is never that one.
std::string outermost_wrapper(const Case& c) {
  Strings wrappers = split(c["wrapper"], ',');
  std::erase(wrappers, "fully_shard");
  return wrappers.empty() ? std::string(kNone) : wrappers.back();
}

Traits names_traits(const Case& c) {
  const Module root = tree_of(c);
  return {{"elements", std::to_string(tensors_of(root).size())},
          {"data_parallel", data_parallelism(c)},
          {"outermost", outermost_wrapper(c)},
          {"checkpointed", uses_wrapper(c, Wrapper::checkpoint) ? "1" : "0"},
          {"prefix_inside", has_prefix_inside(root) ? "1" : "0"},
          {"keys_clash", keys_clash(root) ? "1" : "0"},
          {"compiled", uses_wrapper(c, Wrapper::compile) ? "1" : "0"}};
}

std::vector<CaseId> names_variations(const Case& c) {
  const CaseId id = parse_case_id(c.id());
  return {id.with("depth", "0"), id.with("wrapper", c["inner"]).without({"inner"})};
}

}  // namespace

Suite names_suite() {
  return {.name = "names",
          .keys = {world_key(2, 256),
                   always_printed(
                       wrappers_key("wrapper", {"fsdp1", "fully_shard", "ddp", "checkpoint", "compile"})),
                   always_printed(choice_key(
                       "api", {"named_parameters", "named_buffers", "state_dict", "get_model_state_dict"})),
                   always_printed(choice_key("context", {"none", "summon_full_params"})),
                   wrappers_key("inner", {"fsdp1", "fully_shard", "checkpoint", "compile"}),
                   flag_key("orig_params"), size_key("depth", 1, 0, 3), flag_key("shared"),
                   choice_key("naming", {"plain", "lookalike", "embedded"}), seed_key()},
          .validate = validate_names,
          .plan = plan_names,
          .space = names_space,
          .derived_traits = names_traits,
          .variations = names_variations,
          .calls = [](const CaseId& id) { return Strings{*id.find("api")}; },
          .trait_phrases = {{"checkpointed=1", "a module has a checkpoint wrapper"},
                            {"prefix_inside=1", "DDP or a compiled module is wrapped again"},
                            {"keys_clash=1", "a key without wrappers is another one with them"},
                            {"compiled=1", "a module is compiled"}}};
}

}  // namespace rankdiff
