// The cases of the tiers. Each line of the table draws its own, so that a new line changes no other's.
#include <fmt/core.h>

#include "cases/suites/operator/drawer.h"

namespace rankdiff {
namespace operator_cases {
namespace {

using Wishes = std::vector<Wish>;

// Hundreds of these share one rule, and differ only in what they do to a Partial.
bool shares_its_rule(const Operator& op) { return op.family == "elementwise" || op.family == "foreach"; }

Strings shards_of(const CallDrawer& drawer, std::size_t operand) {
  Strings all;
  while (all.size() < drawer.usual_dims(operand)) all.push_back(fmt::format("S{}", all.size()));
  return all;
}

Strings placements_of(const CallDrawer& drawer, std::size_t operand) {
  Strings all = shards_of(drawer, operand);
  all.emplace_back("R");
  if (drawer.may_be_partial(operand)) all.emplace_back("Psum");
  return all;
}

// What every line gets.
void add_basics(Wishes& wishes, const Operator& op, const std::string& form, const CallDrawer& drawer) {
  const Strings shards = shards_of(drawer, 0);
  const std::string first = placements_of(drawer, 0)[0];
  wishes.push_back({{first}, "even", form == "functional", 0});
  if (op.is('v')) wishes.push_back({{first}, "even", false, {}, Twist::inference});
  if (form != "functional") return;
  if (drawer.may_be_partial(0)) wishes.push_back({{"Psum"}, "even", false});
  if (shares_its_rule(op) || shards.empty()) return;
  wishes.push_back({{first}, "uneven", false, 0});
  if (shards.size() > 1) wishes.push_back({{shards.back()}, "even", false});
}

// Each placement of the first operand with each dimension, and with even, uneven and empty shards apart.
void add_first_operand(Wishes& wishes, const Operator& op, const CallDrawer& drawer) {
  const Strings shards = shards_of(drawer, 0);
  for (std::size_t dim = 0; dim < shards.size(); ++dim) {
    wishes.push_back({{shards[dim]}, "uneven", false, dim});
    if (dim > 0 || !shares_its_rule(op))
      wishes.push_back({.placements = {shards[dim]},
                        .sizes = "even",
                        .backward = true,
                        .dim = dim,
                        .incoming = "same",
                        .default_options = true,
                        .dims = 3});
    if (!op.options.empty())
      wishes.push_back(
          {.placements = {shards[dim]}, .sizes = "even", .dim = dim, .default_options = false, .dims = 2});
    if (op.says("DIM")) wishes.push_back({{shards[dim]}, "", true, (dim + 1) % shards.size()});
    if (op.is('a')) wishes.push_back({{shards[dim]}, "even", false, (dim + 1) % shards.size(), Twist::write});
  }
  wishes.push_back({{"R"}, "even"});
  for (const char* partial : {"Pavg", "Pmax", "Pmin"}) {
    if (drawer.may_be_partial(0)) wishes.push_back({{partial}, "even", false});
  }
  if (shards.empty() || shares_its_rule(op)) return;
  wishes.push_back({{"S0"}, "empty", false, 0});
  wishes.push_back({{"S0"}, "even", false, {}, Twist::strided});
}

// Each placement of the first operand with each of the second.
void add_two_operands(Wishes& wishes, const Operator& op, const CallDrawer& drawer, std::size_t every) {
  if (op.operands.size() < 2) return;
  std::size_t count = 0;
  for (const std::string& a : placements_of(drawer, 0)) {
    for (const std::string& b : placements_of(drawer, 1)) {
      if (count++ % every == every - 1) wishes.push_back({{a, b}, "even", false});
    }
  }
}

// The same call twice, with one argument changed, for the keys of the sharding cache.
void add_second_calls(Wishes& wishes, const Operator& op, const CallDrawer& drawer) {
  Strings keys;
  if (op.says("DIM")) keys.emplace_back("dim");
  if (op.says("KEEP")) keys.emplace_back("keepdim");
  for (const Option& option : op.options) keys.push_back(option.name);
  const std::string first = placements_of(drawer, 0)[0];
  for (const std::string& key : keys)
    wishes.push_back({{first}, "even", false, key == "dim" ? 0 : 1, Twist::before, key});
}

Wishes on_two_ranks(const Operator& op, const std::string& form, const CallDrawer& drawer, bool in_full) {
  Wishes wishes;
  add_basics(wishes, op, form, drawer);
  if (!in_full) return wishes;
  add_two_operands(wishes, op, drawer, form == "functional" ? 1 : 3);
  if (form != "functional") {
    for (const std::string& a : placements_of(drawer, 0)) wishes.push_back({{a}, "", false});
    return wishes;
  }
  add_first_operand(wishes, op, drawer);
  add_second_calls(wishes, op, drawer);
  return wishes;
}

// One dimension cut twice, two cut once each, and a cut beside a Partial.
Wishes on_a_grid(const Operator& op, const CallDrawer& drawer) {
  const Strings shards = shards_of(drawer, 0);
  if (shards.empty() || shares_its_rule(op)) return {};
  return {{{"S0,S0"}, "even", false, 0}, {{shards.back() + ",S0"}, "", false}};
}

// What torch.compile does with a DTensor depends on its placements more than on the operator.
Wishes of_compiling(const CallDrawer& drawer) {
  Wishes wishes;
  for (const std::string& a : placements_of(drawer, 0)) {
    wishes.push_back({{a}, "even", false, {}, Twist::before, "a", "aot_eager"});
    wishes.push_back({{a}, "uneven", false, {}, Twist::before, "shape", "aot_eager"});
    wishes.push_back({{a}, "uneven", true, {}, Twist::none, "", "aot_eager", "S0"});
    wishes.push_back({{a}, "even", true, {}, Twist::layout, "", "aot_eager", "Psum"});
  }
  return wishes;
}

// How many free samples a line gets, in hundredths.
std::int64_t share_of(const Operator& op, const std::string& form, const Listing& listing) {
  using Part = Listing::Part;
  const std::int64_t by_kind = op.is('c') ? 100 : shares_its_rule(op) ? 4 : 15;
  const std::int64_t by_form = form == "functional" ? 4 : 1;
  const std::int64_t by_world = listing.world == 2   ? 100
                                : listing.world == 4 ? 15
                                : listing.world < 4  ? 8
                                                     : 1;
  const std::int64_t by_part = listing.part == Part::full ? 200 : listing.part == Part::nightly ? 20 : 1;
  return listing.part == Part::smoke && listing.world > 4 ? 0 : by_kind * by_form * by_world * by_part / 100;
}

Wishes wishes_for(const Operator& op, const std::string& form, const CallDrawer& drawer,
                  const Listing& listing) {
  const bool is_smoke = listing.part == Listing::Part::smoke;
  if (!is_smoke && listing.part != Listing::Part::nightly) return {};
  const bool in_full = op.is('c') || !is_smoke;
  Wishes wishes;
  if (listing.world == 2) wishes = on_two_ranks(op, form, drawer, in_full);
  if (listing.world == 4 && in_full && form == "functional") wishes = on_a_grid(op, drawer);
  if (listing.world != 2 || form != "functional" || !is_smoke) return wishes;
  if (op.name == "neg") std::ranges::move(of_compiling(drawer), std::back_inserter(wishes));
  if (op.is('a') && op.is('c')) wishes.push_back({{"S0"}, "even", false, 1, Twist::none, "", "aot_eager"});
  return wishes;
}

}  // namespace
}  // namespace operator_cases

void list_operator_cases(const Listing& listing, const std::function<void(const CaseId&)>& visit) {
  using namespace operator_cases;
  if (listing.world > 8) return;
  const std::string stream = fmt::format("{}/{}", static_cast<int>(listing.part), listing.seed);
  std::vector<CaseId> compiled;  // they come last, so that few ranks have to start the compiler
  for (const Operator& op : operators()) {
    for (const std::string& form : op.forms()) {
      CallDrawer drawer(op, form, listing.world, stream);
      Random chance(
          stable_hash(fmt::format("{}/{}/{}/{}/{}", stream, listing.world, op.name, op.variant, form)));
      for (const Wish& wish : wishes_for(op, form, drawer, listing)) {
        if (wish.compile.empty()) visit(drawer.draw(wish));
        if (!wish.compile.empty()) compiled.push_back(drawer.draw(wish));
      }
      for (std::int64_t left = share_of(op, form, listing) - chance.below(100); left > 0; left -= 100)
        visit(drawer.sample());
      const bool compiles =
          listing.part == Listing::Part::nightly && op.is('c') && form != "out" && listing.world <= 4;
      if (compiles && chance.one_in(listing.world == 2 ? 1 : 16))
        compiled.push_back(drawer.sample(chance.one_in(4) ? "inductor" : "aot_eager"));
    }
  }
  for (const CaseId& id : compiled) visit(id);
}

}  // namespace rankdiff
