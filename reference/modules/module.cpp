#include "reference/modules/module.h"

#include <algorithm>
#include <set>

namespace rankdiff {
namespace {

using Wrappers = std::set<Wrapper>;
enum class Listed { parameters, buffers, state };

// W2. fully_shard changes a module in place, so it adds nothing to a name.
std::string child_name(Wrapper wrapper) {
  if (wrapper == Wrapper::fsdp1) return "_fsdp_wrapped_module";
  if (wrapper == Wrapper::checkpoint) return "_checkpoint_wrapped_module";
  if (wrapper == Wrapper::compile) return "_orig_mod";
  return wrapper == Wrapper::ddp ? "module" : "";
}

// W1. A hidden wrapper is left out for what it is, and never for how its name is spelled.
std::vector<Member> members(const Module& module, Listed listed, const Wrappers& hidden) {
  std::vector<Member> found = listed == Listed::buffers ? module.buffers : module.parameters;
  if (listed == Listed::state)
    std::ranges::copy_if(module.buffers, std::back_inserter(found), &Member::persistent);
  for (const Module& child : module.children) {
    for (Member member : members(child, listed, hidden)) {
      if (!child.name.empty() && !hidden.contains(module.wrapper)) member.name.insert(0, child.name + ".");
      found.push_back(std::move(member));
    }
  }
  return found;
}

std::vector<Member> each_once(const std::vector<Member>& all) {
  std::vector<Member> firsts;
  std::set<int> seen;
  for (const Member& member : all) {
    if (seen.insert(member.identity).second) firsts.push_back(member);
  }
  return firsts;
}

void set_holding(Module& module, Holding holding) {
  for (Member& parameter : module.parameters) parameter.holding = holding;
  for (Module& child : module.children) set_holding(child, holding);
}

// Moves out the parameters that no FSDP1 further down has claimed.
void take_parameters(Module& module, std::vector<Member>& taken) {
  if (module.wrapper == Wrapper::fsdp1) return;
  taken.insert(taken.end(), module.parameters.begin(), module.parameters.end());
  module.parameters.clear();
  for (Module& child : module.children) take_parameters(child, taken);
}

// W7.
void flatten_parameters(Module& wrapped) {
  std::vector<Member> taken;
  take_parameters(wrapped, taken);
  if (taken.empty()) return;
  std::vector<Tensor> vectors;
  for (const Member& member : each_once(taken))
    vectors.push_back({member.value.dtype, {element_count(member.value.shape)}, member.value.elements});
  Module& holder = wrapped.wrapper == Wrapper::checkpoint ? wrapped.children.at(0) : wrapped;
  holder.parameters = {{"_flat_param", concatenate(vectors, 0), taken[0].identity, true, Holding::flat}};
}

// W6.
Module sharded(Module module, Fsdp1State state) {
  for (Module& child : module.children) child = sharded(std::move(child), state);
  if (module.wrapper == Wrapper::fully_shard) set_holding(module, Holding::rows);
  if (module.wrapper != Wrapper::fsdp1) return module;
  if (state == Fsdp1State::original_parameters) set_holding(module, Holding::pieces);
  if (state == Fsdp1State::flattened) flatten_parameters(module.children.at(0));
  return module;
}

// W3.
Wrappers hidden_by(const Module& root, Listed listed, Fsdp1State state) {
  if (root.wrapper == Wrapper::fully_shard) return hidden_by(root.children.at(0), listed, state);
  if (root.wrapper == Wrapper::fsdp1 && state == Fsdp1State::summoned) return {Wrapper::fsdp1};
  if (root.wrapper == Wrapper::checkpoint && listed == Listed::parameters) return {Wrapper::checkpoint};
  return {};
}

}  // namespace

Module wrap(Module module, Wrapper wrapper) {
  if (wrapper == Wrapper::none) return module;
  Module outer{.name = module.name, .wrapper = wrapper};
  module.name = child_name(wrapper);
  outer.children.push_back(std::move(module));
  return outer;
}

std::vector<Member> named_parameters(const Module& root, Fsdp1State state) {
  return each_once(
      members(sharded(root, state), Listed::parameters, hidden_by(root, Listed::parameters, state)));
}

std::vector<Member> named_buffers(const Module& root, Fsdp1State state) {
  return each_once(members(root, Listed::buffers, hidden_by(root, Listed::buffers, state)));
}

// W4.
std::vector<Member> state_dict(const Module& root) {
  return members(sharded(root, Fsdp1State::summoned), Listed::state, {Wrapper::fsdp1, Wrapper::checkpoint});
}

// W5.
std::vector<Member> model_state_dict(const Module& root) {
  return members(sharded(root, Fsdp1State::summoned), Listed::state,
                 {Wrapper::fsdp1, Wrapper::checkpoint, Wrapper::ddp, Wrapper::compile});
}

Tensor flat_shard(const Tensor& flat, int count, int index) {
  const std::int64_t size = std::ssize(flat.elements);
  const std::int64_t length = (size + count - 1) / count;
  Tensor shard = filled(flat.dtype, {length}, 0);
  for (std::int64_t i = 0; i < length && index * length + i < size; ++i)
    shard.elements[i] = flat.elements[index * length + i];
  return shard;
}

}  // namespace rankdiff
