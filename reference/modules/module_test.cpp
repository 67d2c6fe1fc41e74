#include "reference/modules/module.h"

#include <gmock/gmock.h>

#include "reference/numbers/testing.h"

namespace rankdiff {
namespace {

using testing::ElementsAre;
using enum Fsdp1State;

std::vector<std::string> names_of(const std::vector<Member>& members) {
  std::vector<std::string> names;
  for (const Member& member : members) names.push_back(member.name);
  return names;
}

// The root's weight is shared with `head`. The child that gets `inner` is called `first`.
Module tree(Wrapper outer, Wrapper inner = Wrapper::none, const std::string& first = "stem") {
  const Member weight{"weight", numbers({1, 2}), 0};
  const Module stem{first, {{"weight", numbers({3}), 1}}, {{"mean", numbers({4}), 2}}};
  const Module head{"head", {weight, {"bias", numbers({5}), 3}}};
  return wrap({"", {weight}, {{"cache", numbers({6}), 4, false}}, {wrap(stem, inner), head}}, outer);
}

TEST(Module, ListsASharedParameterOnceButStoresItUnderEachName) {
  EXPECT_THAT(names_of(named_parameters(tree(Wrapper::none), summoned)),
              ElementsAre("weight", "stem.weight", "head.bias"));
  EXPECT_THAT(names_of(state_dict(tree(Wrapper::none))),
              ElementsAre("weight", "stem.weight", "stem.mean", "head.weight", "head.bias"));
}

TEST(Module, Fsdp1HidesItsPrefixFromBuffersOnlyWhileSummoned) {
  const Module root = tree(Wrapper::fsdp1, Wrapper::fsdp1);
  EXPECT_THAT(names_of(named_buffers(root, summoned)), ElementsAre("cache", "stem.mean"));
  EXPECT_THAT(
      names_of(named_buffers(root, flattened)),
      ElementsAre("_fsdp_wrapped_module.cache", "_fsdp_wrapped_module.stem._fsdp_wrapped_module.mean"));
}

TEST(Module, AUsersNameIsNeverTakenForAWrappers) {
  EXPECT_THAT(
      names_of(named_buffers(tree(Wrapper::fsdp1, Wrapper::none, "my_fsdp_wrapped_module"), summoned)),
      ElementsAre("cache", "my_fsdp_wrapped_module.mean"));
  EXPECT_THAT(names_of(model_state_dict(tree(Wrapper::ddp, Wrapper::compile, "module"))),
              ElementsAre("weight", "module.weight", "module.mean", "head.weight", "head.bias"));
}

TEST(Module, TheStateDictKeepsThePrefixesOfDdpAndCompileOnly) {
  EXPECT_EQ(state_dict(tree(Wrapper::ddp, Wrapper::compile)).at(1).name, "module.stem._orig_mod.weight");
  EXPECT_EQ(state_dict(tree(Wrapper::fsdp1, Wrapper::checkpoint)).at(1).name, "stem.weight");
}

TEST(Module, EachFsdp1UnitFlattensWhatNoInnerOneHas) {
  const std::vector<Member> flat = named_parameters(tree(Wrapper::fsdp1, Wrapper::fsdp1), flattened);
  ASSERT_THAT(names_of(flat), ElementsAre("_fsdp_wrapped_module._flat_param",
                                          "_fsdp_wrapped_module.stem._fsdp_wrapped_module._flat_param"));
  EXPECT_EQ(flat[0].value, numbers({1, 2, 5}));
  EXPECT_EQ(flat[1].value, numbers({3}));
}

TEST(Module, TheFlatParameterLiesInsideACheckpointWrapper) {
  EXPECT_THAT(names_of(named_parameters(wrap(tree(Wrapper::checkpoint), Wrapper::fsdp1), flattened)),
              ElementsAre("_fsdp_wrapped_module._checkpoint_wrapped_module._flat_param"));
}

TEST(Module, FullyShardShardsItsOwnParametersAndRenamesNothing) {
  const std::vector<Member> state = state_dict(tree(Wrapper::none, Wrapper::fully_shard));
  EXPECT_EQ(names_of(state), names_of(state_dict(tree(Wrapper::none))));
  for (const Member& member : state)
    EXPECT_EQ(member.holding, member.name == "stem.weight" ? Holding::rows : Holding::whole) << member.name;
}

TEST(Module, FlatShardsArePaddedWithZeros) {
  EXPECT_EQ(flat_shard(counting({5}, 1), 4, 0), numbers({1, 2}));
  EXPECT_EQ(flat_shard(counting({5}, 1), 4, 2), numbers({5, 0}));
  EXPECT_EQ(flat_shard(counting({5}, 1), 4, 3), numbers({0, 0}));
}

}  // namespace
}  // namespace rankdiff
