// The sequences of the tiers.
#include <fmt/core.h>

#include "cases/core/notation.h"
#include "cases/core/random.h"
#include "cases/suites/sequence/steps.h"

namespace rankdiff {
namespace {

std::string operator_in(const SequenceStep& step) { return split(step.as_operator, '/')[0]; }

class SequenceDrawer {
 public:
  explicit SequenceDrawer(const Listing& listing)
      : world_(listing.world),
        random_(stable_hash(
            fmt::format("sequence/{}/{}/{}", static_cast<int>(listing.part), world_, listing.seed))) {}

  CaseId draw() {
    const Shape shape = random_.one_in(3) ? Shape{5, 3} : world_ == 3 ? Shape{6, 3} : Shape{4, 8};
    live_ = {shape, shape};
    names_.clear();
    writes_ = false;
    products_ = 0;
    const auto length = static_cast<std::size_t>(2 + random_.below(kMostSequenceSteps - 1));
    while (names_.size() < length) extend(length);
    CaseId id{"sequence",
              {{"mesh", world_ == 4 ? "2x2" : std::to_string(world_)},
               {"shape", spell_shape(shape)},
               {"a", placements()},
               {"b", placements()},
               {"steps", join(names_, ",")}}};
    return writes_ || random_.one_in(2) ? id : id.with("order", "1");
  }

 private:
  std::string placements() {
    static const Strings all = {"R", "S0", "S0", "S0", "S1", "S1", "Psum"};
    Strings own(world_ == 4 ? 2 : 1);
    for (std::string& placement : own) placement = all[random_.below(std::ssize(all))];
    return join(own, ",");
  }

  template <typename Test>
  void add_one(const Test& suits) {
    std::vector<const SequenceStep*> steps;
    for (const SequenceStep& step : sequence_steps()) {
      if (suits(step) && (!step.is('p') || products_ == 0)) steps.push_back(&step);
    }
    if (steps.empty()) return;
    const SequenceStep& step = *steps[random_.below(std::ssize(steps))];
    if (!take_step(step, live_)) return;
    names_.push_back(step.name);
    writes_ = writes_ || step.is('m');
    products_ += step.is('p') ? 1 : 0;
  }

  // A view is often written to, and an operator often comes again: with other arguments, or after a write
  // to its result.
  void extend(std::size_t length) {
    const SequenceStep* last = names_.empty() ? nullptr : &step_named(names_.back());
    if (last != nullptr && last->is('v') && random_.one_in(2))
      return add_one([](const SequenceStep& step) { return step.is('m'); });
    const auto is_again = [&](const SequenceStep& step) {
      return &step != last && !step.is('m') && operator_in(step) == operator_in(*last);
    };
    if (last != nullptr && !last->is('m') && names_.size() + 2 <= length &&
        std::ranges::any_of(sequence_steps(), is_again) && random_.one_in(3)) {
      add_one([](const SequenceStep& step) { return step.name == "back"; });
      return add_one(is_again);
    }
    if (last != nullptr && !last->is('m') && !last->is('v') && names_.size() + 3 <= length &&
        random_.one_in(4)) {
      add_one([](const SequenceStep& step) { return step.is('m'); });
      add_one([](const SequenceStep& step) { return step.name == "back"; });
      return add_one([&](const SequenceStep& step) { return &step == last; });
    }
    const bool wants_view = random_.one_in(4);
    add_one([&](const SequenceStep& step) { return !wants_view || step.is('v'); });
  }

  int world_;
  Random random_;
  std::vector<Shape> live_;
  Strings names_;
  bool writes_ = false;
  int products_ = 0;
};

// Traced code redistributes by other paths than eager code. Each of these graphs moves a Partial to a shard,
// and then between the first dimension, the last and replicas, in both directions.
std::vector<CaseId> compiled_redistributions() {
  const CaseId id{"sequence",
                  {{"mesh", "2"},
                   {"steps", "shard,shard_last,replicate,shard_last,shard,replicate"},
                   {"compile", "aot_eager"}}};
  const CaseId uneven = id.with("shape", "3x5x7").with("a", "Psum");
  return {id.with("shape", "4x6x4").with("a", "Pavg"), uneven, uneven.with("dynamic", "1")};
}

}  // namespace

std::optional<CaseId> draw_sequence(int world, const Case* /*parent*/, Random& random) {
  if (world > 4) return std::nullopt;
  return SequenceDrawer({Listing::Part::seeded, world, random.bits()}).draw();
}

void list_sequences(const Listing& listing, const std::function<void(const CaseId&)>& visit) {
  if (listing.world > 4) return;
  const bool is_nightly = listing.part == Listing::Part::nightly;
  const int by_world = listing.world == 2 ? 200 : listing.world == 4 ? 20 : 10;
  const int count = by_world * (listing.part == Listing::Part::full ? 300 : is_nightly ? 12 : 1);
  SequenceDrawer drawer(listing);
  for (int i = 0; i < count; ++i) visit(drawer.draw());
  for (int i = 0; i < count / 50; ++i)
    visit(drawer.draw().with("compile", is_nightly && i % 4 == 0 ? "inductor" : "aot_eager"));
  if (listing.part == Listing::Part::smoke && listing.world == 2)
    std::ranges::for_each(compiled_redistributions(), visit);
}

}  // namespace rankdiff
