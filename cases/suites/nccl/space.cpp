// What the tiers vary in the `nccl` suite.
#include <algorithm>

#include "cases/suites/catalog.h"
#include "cases/suites/nccl/transfer.h"

namespace rankdiff {
namespace {

using Value = std::string_view;

bool is_one_of(const Picks& picks, const Strings& ops) { return contains(ops, picks["op"]); }
bool is_reduction(const Picks& picks) { return is_one_of(picks, {"all_reduce", "reduce", "reduce_scatter"}); }
bool is_hypercube(const Picks& picks) { return picks["op"] == "all_gather" && picks.gives("p2p"); }
std::int64_t picked_world(const Picks& picks) { return parse_integer(picks["world"]).value_or(0); }

// One rank only copies, and sends and receives have no algorithm.
bool is_tuned(const Picks& picks) {
  return picked_world(picks) > 1 && !picks.gives("p2p") &&
         (is_reduction(picks) || is_one_of(picks, {"all_gather", "broadcast"}));
}

bool has_algorithm(const Picks& picks, Value algo) {
  if (algo == kOmitted) return true;
  const bool by_pieces = is_one_of(picks, {"all_gather", "reduce_scatter"});
  if (!is_tuned(picks) || algo == "ring") return is_tuned(picks);
  return algo == "pat" ? by_pieces : picks["op"] == "all_reduce" || (algo == "nvls" && by_pieces);
}

std::vector<Factor> transfer_factors(const std::vector<int>& worlds) {
  Factor world{.name = "world"};
  for (const int size : worlds) world.values.push_back(std::to_string(size));
  const Suite& suite = suite_named("nccl");
  const Strings rare = {"pat", "nvls", "nvlstree", "collnetchain",
                        "collnetdirect"};  // few machines have them
  Factor algo{"algo", {std::string(kOmitted), "ring", "tree"}, has_algorithm, rare};
  algo.values.insert(algo.values.end(), rare.begin(), rare.end());
  return {
      world,
      {"op", suite.key("op").choices},
      factor_if("p2p", {"1"},
                [](const Picks& picks) {
                  return is_one_of(picks, {"gather", "scatter", "all_to_all"}) ||
                         (picks["op"] == "all_gather" &&
                          (picked_world(picks) & (picked_world(picks) - 1)) == 0);
                }),
      factor_if("splits", {"uneven"},
                [](const Picks& picks) { return picks["op"] == "all_to_all" && picks.gives("p2p"); }),
      {"dtype", suite.key("dtype").choices},
      factor_if("reduce", {"avg", "max", "min", "prod", "premul", "premul_device"}, is_reduction),
      {.name = "count", .values = {"1024", "0", "1", "7", "4099", "65536", "1048583"}, .degenerate = {"0"}},
      {"root",
       {"0", "1", "2", "3"},
       [](const Picks& picks, Value root) {
         return root == "0" || (is_one_of(picks, {"broadcast", "reduce", "gather", "scatter"}) &&
                                parse_integer(root) < picked_world(picks));
       }},
      factor_if("in_place", {"1"},
                [](const Picks& picks) {
                  return !is_one_of(picks, {"all_to_all", "sendrecv"});
                }),
      {"offset", {"0", "1", "3"}},
      factor_if("grouped", {"2", "9"}, [](const Picks& picks) { return !is_hypercube(picks); }),
      {"graph", {"0", "1"}},
      {.name = "register", .values = {"none", "local", "symmetric"}, .isolated = {"symmetric"}},
      algo,
      factor_if("proto", {"simple", "ll", "ll128"},
                [=](const Picks& picks) { return is_tuned(picks) && !contains(rare, picks["algo"]); })};
}

}  // namespace

Space nccl_space(const std::vector<int>& worlds) {
  return {
      .factors = transfer_factors(worlds),
      .smoke = {{"world=1|2", "op", "dtype", "reduce"},
                {"world=1|2", "op", "p2p", "in_place", "offset=0|1"},
                {"world=1|2", "op=all_reduce", "reduce", "count"}},
      .nightly = {{"world", "op", "p2p", "splits", "dtype", "reduce", "in_place"},
                  {"world", "op", "p2p", "root", "count", "in_place", "offset=0|1"},
                  {"world", "op", "dtype=f32|bf16|i8", "count=7|4099|1048583", "algo", "proto"}},
      .full = {"world", "op", "p2p", "splits", "dtype", "reduce", "count", "root", "in_place", "offset=0|1"},
      .nightly_samples = 1000};
}

// The sizes of whole buffers: in smoke only 1 GiB, and in nightly every fourth power of two up to it.
void list_nccl(const Listing& listing, const std::function<void(const CaseId&)>& visit) {
  if (listing.part != Listing::Part::smoke && listing.part != Listing::Part::nightly) return;
  for (int bytes = 1 << 30; bytes >= (listing.part == Listing::Part::smoke ? 1 << 30 : 64); bytes /= 16) {
    for (const std::string& op : suite_named("nccl").key("op").choices) {
      const int pieces = contains({"all_reduce", "reduce", "broadcast", "sendrecv"}, op) ? 1 : listing.world;
      visit({"nccl",
             {{"world", std::to_string(listing.world)},
              {"op", op},
              {"count", std::to_string(bytes / 4 / pieces)}}});
    }
  }
}

}  // namespace rankdiff
