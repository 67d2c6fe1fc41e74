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

// The cases that one line gets on purpose, in one form.
class Crossings {
 public:
  Crossings(const Operator& op, const std::string& form, const CallDrawer& drawer)
      : op_(op),
        is_functional_(form == "functional"),
        drawer_(drawer),
        shards_(shards_of(drawer, 0)),
        first_(placements_of(drawer, 0)[0]) {}

  Wishes wishes;

  void basics() {
    add({.placements = {first_}, .backward = is_functional_, .dim = 0});
    if (op_.is('v')) add({.placements = {first_}, .twist = Twist::inference});
    if (!is_functional_) return;
    if (drawer_.may_be_partial(0)) add({.placements = {"Psum"}, .backward = op_.is('c')});
    if (shares_its_rule(op_) || shards_.empty()) return;
    add({.placements = {first_}, .sizes = "uneven", .dim = 0});
    if (shards_.size() > 1) add({{shards_.back()}});
  }

  // Each of its placements with each dimension, and with even, uneven and empty shards apart.
  void first_operand() {
    for (std::size_t dim = 0; dim < shards_.size(); ++dim) {
      const std::size_t next = (dim + 1) % shards_.size();
      add({.placements = {shards_[dim]}, .sizes = "uneven", .dim = dim, .combination = dim});
      if (dim > 0 || !shares_its_rule(op_))
        add({.placements = {shards_[dim]},
             .backward = true,
             .dim = dim,
             .incoming = "same",
             .combination = 0,
             .dims = 3});
      if (op_.says("DIM"))
        add({.placements = {shards_[dim]},
             .sizes = dim == 0 ? "uneven" : "",
             .backward = true,
             .dim = next,
             .keepdim = false});
      if (op_.says("KEEP")) add({.placements = {shards_[dim]}, .dim = next, .keepdim = true, .dims = 2});
      if (op_.is('a')) add({.placements = {shards_[dim]}, .dim = next, .twist = Twist::write});
    }
    if (op_.says("DIM") && op_.operands[0].shape == "*")
      add({.placements = {"S2"}, .backward = true, .dim = wishes.size() % 2, .incoming = "same", .dims = 3});
    add({{"R"}});
    for (const char* partial : {"Pavg", "Pmax", "Pmin"}) {
      if (drawer_.may_be_partial(0)) add({{partial}});
    }
    if (shards_.empty()) return;
    if (op_.family != "elementwise") add({.placements = {"S0"}, .sizes = "empty", .dim = 0});
    if (!shares_its_rule(op_)) add({.placements = {"S0"}, .twist = Twist::strided});
  }

  // Each placement of the first with each of the second; or every so many of those.
  void two_operands(std::size_t every) {
    if (op_.operands.size() < 2) return;
    std::size_t count = 0;
    for (const std::string& a : placements_of(drawer_, 0)) {
      for (const std::string& b : placements_of(drawer_, 1)) {
        if (count++ % every == every - 1) add({{a, b}});
      }
    }
  }

  // What `two_operands` leaves out, for one operand at a time beside replicas.
  void later_operands() {
    for (std::size_t i = 1; i < op_.operands.size(); ++i) {
      Strings own = i == 1 ? Strings() : placements_of(drawer_, i);
      if (drawer_.may_be_partial(i) && i < 3) own.insert(own.end(), {"Pavg", "Pmax", "Pmin"});
      for (const std::string& placement : own) {
        Strings all(op_.operands.size(), "R");
        all[i] = placement;
        if (placement != "R") add({all});
        all[0] = first_;
        if (placement == (i == 1 ? "Pavg" : "Psum")) add({all});
      }
    }
  }

  // Each combination of the options with each shard, up to about so many cases.
  void options(std::size_t most, bool backward) {
    const std::size_t all = op_.options.empty() ? 0 : combinations() * shards_.size();
    // The step is a prime above any count of values, so that it passes over none for good.
    for (std::size_t i = 0, k = all - 1; i < std::min(all, most); ++i, k = (k + 7) % all) {
      const std::size_t dim = k % shards_.size();
      add({.placements = {shards_[dim]},
           .backward = backward || (dim == 0 && i % 2 == 0),
           .dim = dim,
           .combination = k / shards_.size(),
           .dims = 2});
    }
  }

  // With all options at their default, and with all at their last value: what `options` is too short for.
  void extreme_options() {
    if (op_.options.empty() || shards_.empty()) return;
    const std::size_t last = combinations() - 1;
    if (!is_functional_ && op_.operands.size() > 1 && drawer_.usual_dims(1) > 0)
      add({.placements = {shards_.back(), "S0"}, .combination = last});
    if (!is_functional_) return;
    if (drawer_.may_be_partial(0)) add({.placements = {"Psum"}, .combination = 0});
    if (op_.is('a')) add({.placements = {"S0"}, .dim = 1, .twist = Twist::write, .combination = 1});
    for (const std::string& shard : {shards_.front(), shards_.back()}) {
      if (op_.is('g'))
        add({.placements = {shard}, .backward = true, .incoming = "same", .combination = last});
    }
  }

  void broadcasts() {
    for (const char* other : {"row", "column", "slab", "larger", "scalar", "plain", "number"}) {
      if (op_.broadcasts() && !shards_.empty())
        add({.placements = {shards_[wishes.size() % shards_.size()]}, .other = other, .dims = 2});
    }
  }

  // The same call twice, with one argument changed, for the keys of the sharding cache.
  void second_calls() {
    Strings keys;
    if (op_.says("DIM")) keys.emplace_back("dim");
    if (op_.says("KEEP")) keys.emplace_back("keepdim");
    for (const Option& option : op_.options) keys.push_back(option.name);
    for (const std::string& key : keys)
      add({.placements = {first_}, .dim = key == "dim" ? 0 : 1, .twist = Twist::before, .before = key});
    if (op_.broadcasts() && op_.is('n') && drawer_.may_be_partial(0))
      add({.placements = {"Psum"}, .twist = Twist::before, .before = "other", .other = "number"});
  }

  void each_placement() {
    if (op_.operands.size() > 1 && !shards_.empty())
      add({.placements = {shards_.back(), "R"}, .twist = Twist::layout});
    for (const std::string& a : placements_of(drawer_, 0))
      add({.placements = {a}, .sizes = wishes.size() % 3 == 0 ? "uneven" : ""});
  }

  // One dimension cut twice, and two cut once each.
  void on_a_grid() {
    if (shards_.empty() || shares_its_rule(op_)) return;
    add({.placements = {"S0,S0"}, .dim = 0});
    if (op_.operands.size() > 1 && drawer_.usual_dims(1) > 0) add({{"S0,R", "R,S0"}});
    add({.placements = {shards_.back() + ",S0"},
         .sizes = wishes.size() % 2 == 0 ? "uneven" : "",
         .twist = Twist::dtype});
  }

  // What torch.compile does with a DTensor depends on its placements more than on the operator.
  void compiled_placements() {
    for (const std::string& a : placements_of(drawer_, 0)) {
      add({.placements = {a}, .twist = Twist::before, .before = "a", .compile = "aot_eager"});
      add({.placements = {a},
           .sizes = "uneven",
           .twist = Twist::before,
           .before = "shape",
           .compile = "aot_eager"});
      add({.placements = {a},
           .backward = true,
           .twist = Twist::layout,
           .compile = "aot_eager",
           .incoming = "Psum"});
    }
  }

  void compiled(std::size_t dim, bool dynamic) {
    add({.placements = {first_},
         .dim = dim,
         .twist = dynamic ? Twist::before : Twist::none,
         .before = "shape",
         .compile = "aot_eager",
         .dynamic = dynamic});
  }

 private:
  [[nodiscard]] std::size_t combinations() const {
    std::size_t count = 1;
    for (const Option& option : op_.options) count *= option.labels.size();
    return count;
  }

  void add(Wish wish) {
    if (wish.sizes.empty()) wish.sizes = "even";
    wish.backward = wish.backward.value_or(false);
    wishes.push_back(std::move(wish));
  }

  const Operator& op_;
  bool is_functional_;
  const CallDrawer& drawer_;
  Strings shards_;
  std::string first_;
};

// How many free samples a line gets, in hundredths.
std::int64_t share_of(const Operator& op, const std::string& form, const Listing& listing) {
  using Part = Listing::Part;
  const std::int64_t by_kind = op.is('c') ? 100 : shares_its_rule(op) ? 4 : 15;
  const std::int64_t by_form = form == "functional" ? 2 : 1;
  const std::int64_t by_world = listing.world == 2   ? 100
                                : listing.world == 4 ? 15
                                : listing.world < 4  ? 8
                                                     : 1;
  const std::int64_t by_part = listing.part == Part::full ? 200 : listing.part == Part::nightly ? 16 : 1;
  return listing.part == Part::smoke && listing.world > 4 ? 0 : by_kind * by_form * by_world * by_part / 100;
}

Wishes wishes_for(const Operator& op, const std::string& form, const CallDrawer& drawer,
                  const Listing& listing) {
  const bool is_smoke = listing.part == Listing::Part::smoke;
  const bool is_functional = form == "functional";
  const bool in_full = op.is('c') || !is_smoke;
  Crossings crossings(op, form, drawer);
  if (!is_smoke && listing.part != Listing::Part::nightly) return {};
  if (listing.world == 4 && in_full && is_functional) crossings.on_a_grid();
  if (listing.world != 2) return crossings.wishes;
  crossings.basics();
  if (!in_full) return crossings.wishes;
  crossings.two_operands(is_functional && (!is_smoke || op.family != "convolution") ? 1 : 3);
  if (!is_functional) {
    crossings.each_placement();
    if (is_smoke) crossings.extreme_options();
    return crossings.wishes;
  }
  crossings.first_operand();
  crossings.later_operands();
  crossings.options(is_smoke ? 12 : 64, !is_smoke);
  crossings.broadcasts();
  crossings.second_calls();
  if (is_smoke && op.name == "neg") crossings.compiled_placements();
  if (is_smoke && op.is('a') && op.is('c') && op.options.empty()) crossings.compiled(1, false);
  if (is_smoke) crossings.extreme_options();
  if (!is_smoke && op.is('c')) crossings.compiled(0, op.says("DIM") || op.family == "view");
  return crossings.wishes;
}

}  // namespace
}  // namespace operator_cases

std::optional<CaseId> draw_operator_case(int world, const Case* parent, Random& random) {
  constexpr int kEagerForOneCompiled = 300;
  if (world > 8) return std::nullopt;
  const Operator* op = &operators()[random.below(std::ssize(operators()))];
  for (const Operator& other : operators()) {
    if (parent != nullptr && other.name == (*parent)["op"] && other.variant == (*parent)["variant"])
      op = &other;
  }
  const Strings forms = op->forms();
  const std::string& form = forms[random.below(std::ssize(forms))];
  const bool compiles = op->is('c') && form != "out" && world <= 4 && random.one_in(kEagerForOneCompiled);
  return CallDrawer(*op, form, world, std::to_string(random.bits())).sample(compiles ? "aot_eager" : "");
}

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
      if (compiles && chance.one_in(listing.world == 2 ? 2 : 48))
        compiled.push_back(drawer.sample(chance.one_in(4) ? "inductor" : "aot_eager"));
    }
  }
  for (const CaseId& id : compiled) visit(id);
}

}  // namespace rankdiff
