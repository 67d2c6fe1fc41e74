// The calls of the `collective` suite that its space leaves out. A new value in the space would change all
// its pairs and samples, and stored runs would then share few cases with new ones.
#include <span>

#include "cases/model/error.h"
#include "cases/suites/catalog.h"
#include "cases/suites/collective/collective.h"

namespace rankdiff {
namespace {

// Each valid id that has the settings of `id`, and one value for each of the keys.
void combine(const CaseId& id, std::span<const std::pair<const char*, const char*>> keys,
             const std::function<void(const CaseId&)>& visit) {
  if (!keys.empty()) {
    for (const std::string& value : split(keys[0].second, '|'))
      combine(id.with(keys[0].first, value), keys.subspan(1), visit);
    return;
  }
  try {
    const Case c(suite_named(id.suite), id.settings);
    if (!contains(operation_of(c).entries, c["entry"])) return;
  } catch (const UsageError&) {
    return;
  }
  visit(id);
}

}  // namespace

void list_collectives(const Listing& listing, const std::function<void(const CaseId&)>& visit) {
  const auto all = [&](const std::vector<std::pair<const char*, const char*>>& keys) {
    combine({"collective", {{"world", std::to_string(listing.world)}}}, keys, visit);
  };
  const std::pair rooted{"op", "broadcast|reduce|gather|scatter"};
  const std::pair functional{"entry", "functional"};
  if (listing.part == Listing::Part::smoke && listing.world == 3) {
    all({rooted, functional, {"group", "default|sub"}, {"root", "0|1"}, {"order", "0|1|2"}});
    all({{"op", "reduce_scatter"}, {"entry", "nn"}, {"splits", "uneven"}, {"order", "0|1"}});
  }
  if (listing.part != Listing::Part::nightly || listing.world > 4) return;
  all({rooted,
       functional,
       {"shape", "0|4|5x3"},
       {"root", "0|1"},
       {"order", "0|1|2"},
       {"chain", "linear|square"}});
  all({{"op", "reduce"},
       functional,
       {"reduce", "avg|max|min|prod|band"},
       {"dtype", "f32|bf16|i32"},
       {"order", "0|1"}});
  if (listing.world != 2) return;
  all({rooted, functional, {"dtype", "f64|f16|bf16|i64|u8|bool|c64"}, {"invalid", "none|root"}});
  all({rooted,
       functional,
       {"shape", "5x3"},
       {"layout", "offset|strided|transposed"},
       {"layout_ranks", "all|last"},
       {"order", "0|1"}});
  const std::string names = join(operation_names(), "|");
  all({{"op", names.c_str()}, {"entry", "functional|nn"}, {"dtype", "c64"}, {"order", "1"}});
  all({{"op", names.c_str()},
       {"entry", "functional|nn"},
       {"reduce", "max|min"},
       {"dtype", "f16|bf16"},
       {"order", "1"}});
}

}  // namespace rankdiff
