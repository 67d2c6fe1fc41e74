// The keys of the `nccl` suite, and which of them go together.
#include <fmt/format.h>

#include <bit>

#include "cases/core/keys.h"
#include "cases/suites/nccl/transfer.h"

namespace rankdiff {
namespace {

constexpr std::int64_t kMostBytes = std::int64_t{1} << 32;
constexpr int kMostWorld = 256;

// In the order of Pattern.
Strings transfer_names() {
  return {"broadcast",  "reduce",         "all_reduce", "gather",  "scatter",
          "all_gather", "reduce_scatter", "all_to_all", "sendrecv"};
}

Key transfer_key() {
  Key key = subject_key("op", transfer_names());
  key.fallback = [](const Case&) { return "all_reduce"; };
  return key;
}

std::int64_t pieces_in_a_buffer(const Case& c) {
  const Pattern pattern = transfer_of(c).pattern;
  return pattern <= Pattern::all_reduce || pattern == Pattern::permute ? 1 : c.world();
}

void validate_nccl(const Case& c) {
  const Pattern pattern = transfer_of(c).pattern;
  const auto only_if = [&](bool applies, const char* key) {
    if (!applies) require_default(c, key, "op=" + c["op"]);
  };
  only_if(reduces(pattern), "reduce");
  only_if(has_root(pattern), "root");
  only_if(pattern != Pattern::all_to_all && pattern != Pattern::permute, "in_place");
  only_if(!reduces(pattern) && pattern != Pattern::broadcast && pattern != Pattern::permute, "p2p");
  require(c.integer("root") < c.world(), "root must be below world");
  require(c["splits"] == "even" || (pattern == Pattern::all_to_all && c.flag("p2p")),
          "splits=uneven needs op=all_to_all and p2p=1");
  if (pattern == Pattern::all_gather && c.flag("p2p"))
    require(std::has_single_bit(static_cast<unsigned>(c.world())) && c["grouped"] == "1",
            "an all-gather over a hypercube needs a power of two as world, and takes steps that cannot be "
            "grouped");
  require(c.integer("count") * pieces_in_a_buffer(c) * format_of(c.dtype()).bytes * c.integer("grouped") <=
              kMostBytes,
          "a rank's buffers would hold more than 4 GiB; lower count");
}

}  // namespace

Collective transfer_of(const Case& c) {
  const Strings names = transfer_names();
  return {static_cast<Pattern>(std::ranges::find(names, c["op"]) - names.begin()),
          reduce_op_named(c["reduce"]).value_or(ReduceOp::sum), c.integer("root")};
}

Suite nccl_suite() {
  return {.name = "nccl",
          .keys = {world_key(2, kMostWorld), transfer_key(),
                   choice_key("reduce", {"sum", "avg", "max", "min", "prod", "premul", "premul_device"}),
                   dtype_choice_key("dtype", {"f32", "f64", "f16", "bf16", "e4m3fn", "e5m2", "i64", "u64",
                                              "i32", "u32", "i8", "u8"}),
                   size_key("count", 1024, 0, 1 << 30), integer_key("root", 0, 0, kMostWorld),
                   flag_key("p2p"), choice_key("splits", {"even", "uneven"}), flag_key("in_place"),
                   integer_key("offset", 0, 0, 1024), integer_key("grouped", 1, 1, 64), flag_key("graph"),
                   choice_key("register", {"none", "local", "symmetric"}),
                   setup_key(choice_key("algo", {"auto", "ring", "tree", "pat", "nvls", "nvlstree",
                                                 "collnetchain", "collnetdirect"})),
                   setup_key(choice_key("proto", {"auto", "simple", "ll", "ll128"})), seed_key()},
          .validate = validate_nccl,
          .plan = plan_nccl,
          .space = nccl_space,
          .derived_traits =
              [](const Case& c) {
                return Traits{{"elements", c["count"]}};
              },
          .list = list_nccl};
}

}  // namespace rankdiff
