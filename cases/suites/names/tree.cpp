#include "cases/suites/names/tree.h"

#include <algorithm>

#include "cases/core/random.h"

namespace rankdiff {
namespace {

Strings child_names(const std::string& naming) {
  if (naming == "lookalike")
    return {"module", "_orig_mod", "fsdp_wrapped_module", "_checkpoint_wrapped_modules"};
  if (naming == "embedded")
    return {"our_fsdp_wrapped_module", "my_checkpoint_wrapped_module", "_fsdp_wrapped_module_2",
            "old_orig_mod"};
  return {"stem", "block", "0", "head"};  // not in alphabetical order, so that sorting shows
}

class Grower {
 public:
  explicit Grower(const Case& c) : c_(c), random_(stable_hash("names/" + c["seed"])) {}

  // `unit` holds the parameters that this module may share: FSDP allows no sharing between its units.
  Module grow(const std::string& name, int depth, std::vector<Member>& unit) {
    Module module{name};
    for (const char* member : {"weight", "bias"}) {
      const bool is_weight = module.parameters.empty();
      if (!is_weight && varies()) continue;
      const bool shares = is_weight && c_.flag("shared") && !unit.empty();
      module.parameters.push_back(shares ? unit[random_.below(std::ssize(unit))] : fresh(is_weight ? 2 : 1));
      module.parameters.back().name = member;
    }
    unit.insert(unit.end(), module.parameters.begin(), module.parameters.end());
    for (const bool persistent : {false, true}) {
      if (varies()) continue;
      module.buffers.push_back(fresh(1));
      module.buffers.back().name = persistent ? "running" : "cache";
      module.buffers.back().persistent = persistent;
    }
    if (depth > 0) add_children(module, depth - 1, unit);
    return module;
  }

 private:
  // Seed 0 gives every module every kind of member.
  bool varies() { return c_["seed"] != "0" && random_.one_in(3); }

  // Every second child gets the inner wrappers, so that wrapped and bare modules are siblings.
  void add_children(Module& parent, int depth, std::vector<Member>& unit) {
    const Strings names = child_names(c_["naming"]);
    for (int i = 0, count = varies() ? 3 : 2; i < count; ++i) {
      std::vector<Member> own_unit;
      // Each level repeats some names of the one above, as real models do.
      const std::size_t which = (i + 3 * depth + c_.integer("seed") % 4) % names.size();
      Module child = grow(names[which], depth, i % 2 == 0 ? own_unit : unit);
      for (const Wrapper wrapper : i % 2 == 0 ? wrappers_of(c_, "inner") : std::vector<Wrapper>{})
        child = wrap(std::move(child), wrapper);
      parent.children.push_back(std::move(child));
    }
  }

  // No two elements of a tree are equal.
  Member fresh(int dims) {
    Shape shape = {1 + random_.below(5)};
    if (dims == 2) shape.push_back(1 + random_.below(2));
    Tensor value = filled(DType::f32, shape, 0);
    std::ranges::generate(value.elements, [&] { return from_integer(DType::f32, ++elements_); });
    return {"", value, tensors_++};
  }

  const Case& c_;
  Random random_;
  int tensors_ = 0;
  int elements_ = 0;
};

void collect(const Module& module, std::vector<Tensor>& tensors) {
  for (const std::vector<Member>* members : {&module.parameters, &module.buffers}) {
    for (const Member& member : *members) {
      if (member.identity >= std::ssize(tensors)) tensors.resize(member.identity + 1);
      tensors[member.identity] = member.value;
    }
  }
  for (const Module& child : module.children) collect(child, tensors);
}

}  // namespace

std::vector<Wrapper> wrappers_of(const Case& c, std::string_view key) {
  static const Strings names = {"none", "fsdp1", "fully_shard", "ddp", "checkpoint", "compile"};
  std::vector<Wrapper> wrappers;
  for (const std::string& name : c.gives(key) ? split(c[key], ',') : Strings{})
    wrappers.push_back(static_cast<Wrapper>(std::ranges::find(names, name) - names.begin()));
  return wrappers;
}

bool uses_wrapper(const Case& c, Wrapper wrapper) {
  return std::ranges::count(wrappers_of(c, "wrapper"), wrapper) +
             std::ranges::count(wrappers_of(c, "inner"), wrapper) >
         0;
}

bool order_is_open(const Case& c) {
  return c["api"] == "get_model_state_dict" ||
         (c["api"] == "state_dict" && c.flag("shared") && uses_wrapper(c, Wrapper::fsdp1));
}

Module tree_of(const Case& c) {
  std::vector<Member> unit;
  Module root = Grower(c).grow("", c.integer("depth"), unit);
  for (const Wrapper wrapper : wrappers_of(c, "wrapper")) root = wrap(std::move(root), wrapper);
  return root;
}

std::vector<Tensor> tensors_of(const Module& root) {
  std::vector<Tensor> tensors;
  collect(root, tensors);
  return tensors;
}

}  // namespace rankdiff
