// The cases of the tiers. Each line of the table draws its own, so that a new line changes no other's.
//
// A line gets cases for as long as the next is worth its time: the share of the line's possible faults that
// it would be the first to show, times how much the line matters, for each millisecond that it takes.
#include <fmt/core.h>

#include "cases/suites/operator/circumstances.h"
#include "cases/suites/operator/crossings.h"

namespace rankdiff {
namespace operator_cases {
namespace {

using Part = Listing::Part;
using Visitor = std::function<void(const CaseId&)>;

enum class Pass : std::uint8_t { forward, backward, traced_rule, compiler };

struct Effort {
  std::int64_t least_worth;  // in millionths of a common line's faults a millisecond
  int tries;                 // for each case
};
constexpr Effort kSmoke = {1150, 80};
constexpr Effort kNightly = {80, 24};

// No case gains more, so a line that would need to is not tried.
constexpr std::int64_t kMostGain = 500'000;

// Hundreds of these share one rule, and differ only in what they do to a Partial.
bool shares_its_rule(const Operator& op) { return op.family == "elementwise" || op.family == "foreach"; }

// In thousandths of the forward of a common line, on two ranks.
std::int64_t importance_of(const CallFrame& frame, Pass pass) {
  const Operator& op = *frame.op;
  const std::int64_t of_line = shares_its_rule(op) ? (op.is('c') ? 70 : 8) : (op.is('c') ? 100 : 15);
  const std::int64_t of_variant = op.is_default_variant() ? 100 : 70;
  const std::int64_t of_form = frame.form == "functional" ? 100 : frame.form == "inplace" ? 30 : 20;
  const std::int64_t on_a_grid = op.family == "product" ? 45 : 15;
  const std::int64_t of_world = frame.world == 2 ? 100 : frame.world == 4 ? on_a_grid : 2;
  const std::int64_t of_pass = pass == Pass::forward ? 100 : pass == Pass::traced_rule ? 22 : 30;
  return of_line * of_variant * of_form * of_world * of_pass / 10'000'000;
}

// Some releases have no rule for these, and DTensor then derives one, which is slow.
bool lacks_a_rule(const CallFrame& frame) {
  const Operator& op = *frame.op;
  return op.is('y') || (frame.form != "functional" && op.operands.size() > 2 && !shares_its_rule(op));
}

// Of CPU time, over all ranks.
std::int64_t milliseconds_of(const DrawnCall& call) {
  const std::int64_t of_forward = (6 + 2 * std::ssize(call.op->operands)) * (lacks_a_rule(call) ? 5 : 1);
  const std::int64_t of_backward = call.has_backward ? 3 * of_forward / 2 * (call.op->is('z') ? 6 : 1) : 0;
  const std::int64_t of_compiler =
      call.compile == kNone ? 0 : (call.has_backward ? 400 : 250) * (call.dynamic ? 3 : 1);
  const std::int64_t of_mesh = call.world != 4 ? call.world : call.op->is('f') ? 40 : 7;
  const bool is_made_twice = !call.changed.empty() && !(call.dynamic && call.changed == "shape");
  return (of_forward + of_backward + of_compiler) * (is_made_twice ? 3 : 2) * of_mesh / 4;
}

bool may_have_backward(const CallFrame& frame) { return frame.op->is('g') && frame.form != "out"; }
bool may_compile(const CallFrame& frame) {
  return !frame.op->is('r') && frame.form != "out" && frame.world <= 4;
}

// In nightly, of a common line.
int least_compiled(const CallFrame& frame) {
  if (frame.form != "functional") return 0;
  return frame.op->is_default_variant() && !lacks_a_rule(frame) ? 3 : 1;
}

Random random_for(const CallFrame& frame, std::string_view stream) {
  return Random(stable_hash(
      fmt::format("{}/{}/{}/{}/{}", frame.op->name, frame.op->variant, frame.form, frame.world, stream)));
}

// Chooses the cases of one line in one form.
class Chooser {
 public:
  explicit Chooser(const CallFrame& frame) : frame_(frame), random_(random_for(frame, "cover")) {}

  // `least` cases come whatever they are worth.
  void take(Pass pass, const Effort& effort, int least, const Visitor& visit) {
    Cover& cover = covers_.at(static_cast<std::size_t>(pass));
    const std::int64_t importance = importance_of(frame_, pass);
    const auto is_worth = [&](std::int64_t rate) { return rate * importance / 1000 >= effort.least_worth; };
    const bool has_hope = is_worth(kMostGain / milliseconds_of({frame_for(pass, false)}));
    for (int count = 0; !cover.is_full() && (has_hope || count < least); ++count) {
      const auto [rate, call] = best(pass, cover, effort.tries);
      // A rule with more to decide has more ways to be wrong.
      if (count >= least && !is_worth(rate * cover.breadth() / 150)) return;
      cover.add(circumstances_of(pass, call));
      if (pass == Pass::backward) covers_[0].add(circumstances_of_forward(call));
      visit(id_of(call));
    }
  }

 private:
  static Circumstances circumstances_of(Pass pass, const DrawnCall& call) {
    if (pass == Pass::compiler) return circumstances_of_compiler(call);
    if (pass == Pass::traced_rule) return circumstances_of_traced_rule(call);
    return pass == Pass::backward ? circumstances_of_backward(call) : circumstances_of_forward(call);
  }

  [[nodiscard]] CallFrame frame_for(Pass pass, bool prefers_backward) const {
    CallFrame frame = frame_;
    if (pass >= Pass::traced_rule) frame.compile = "aot_eager";
    frame.has_backward =
        pass == Pass::backward || (pass >= Pass::traced_rule && prefers_backward && may_have_backward(frame));
    return frame;
  }

  // A few fresh draws, and then small changes to the best. It comes with its gain for each millisecond.
  std::pair<std::int64_t, DrawnCall> best(Pass pass, Cover& cover, int tries) {
    const CallFrame frame = frame_for(pass, random_.one_in(3));
    std::pair<std::int64_t, DrawnCall> found = {-1, {}};
    Dice best_dice(random_);
    for (int i = 0; i < tries; ++i) {
      Dice dice = i < tries / 4 ? Dice(random_) : best_dice.shaken(random_);
      DrawnCall call = draw_call(frame, dice);
      const std::int64_t rate = cover.gain_of(circumstances_of(pass, call)) / milliseconds_of(call);
      if (rate < found.first) continue;
      found = {rate, std::move(call)};
      best_dice = dice;
    }
    return found;
  }

  CallFrame frame_;
  Random random_;
  std::array<Cover, 4> covers_;
};

CaseId sample(CallFrame frame, Random& random) {
  frame.has_backward = may_have_backward(frame) && random.one_in(3);
  frame.has_lone_mesh_dim = frame.world == 2 && random.one_in(3);
  Dice dice(random);
  return id_of(draw_call(frame, dice));
}

// How many random cases a line gets, in hundredths.
std::int64_t samples_for(const CallFrame& frame, Part part) {
  if (part == Part::smoke && frame.world != 1 && frame.world != 3) return 0;
  const std::int64_t by_kind = frame.op->is('c') ? 100 : shares_its_rule(*frame.op) ? 4 : 15;
  const std::int64_t by_form = frame.form == "functional" ? 2 : 1;
  const std::int64_t by_world = frame.world == 2 ? 100 : frame.world == 4 ? 15 : frame.world < 4 ? 8 : 1;
  const std::int64_t by_part = part == Part::full ? 200 : part == Part::nightly ? 4 : 1;
  return by_kind * by_form * by_world * by_part / 100;
}

class Lister {
 public:
  Lister(const Listing& listing, const Visitor& visit) : listing_(listing), visit_(visit) {}

  void list() {
    if (listing_.part == Part::smoke && listing_.world == 2) compiled_ = compiled_placements();
    for (const Operator& op : operators()) {
      for (const std::string& form : op.forms()) {
        const CallFrame frame{&op, form, listing_.world};
        const bool is_of_tier = listing_.part == Part::smoke || listing_.part == Part::nightly;
        if (is_of_tier && frame.world >= 2 && frame.world <= 4) choose(frame);
        if (is_of_tier) std::ranges::for_each(numbers_after_tensors(frame, listing_.part), visit_);
        if (listing_.part == Part::nightly) std::ranges::for_each(pairs_of_placements(frame), visit_);
        add_samples(frame);
      }
    }
    for (const CaseId& id : compiled_) visit_(id);  // last, so that few ranks have to start the compiler
  }

 private:
  void choose(const CallFrame& frame) {
    const bool is_smoke = listing_.part == Part::smoke;
    const Visitor in_smoke = is_smoke ? visit_ : [](const CaseId&) {};
    const Visitor later = [&](const CaseId& id) { compiled_.push_back(id); };
    const int one = frame.world == 2 ? 1 : 0;
    Chooser chooser(frame);
    if (may_have_backward(frame))
      chooser.take(Pass::backward, kSmoke, frame.world == 4 && frame.op->is('k') ? 2 : 0, in_smoke);
    chooser.take(Pass::forward, kSmoke, frame.form == "out" ? 0 : one, in_smoke);
    const bool tries_compiler = frame.op->is('k') && may_compile(frame) && frame.world != 3;
    if (tries_compiler && frame.form == "functional")
      chooser.take(Pass::traced_rule, kSmoke, one, is_smoke ? later : in_smoke);
    if (is_smoke) return;
    if (may_have_backward(frame)) chooser.take(Pass::backward, kNightly, one, visit_);
    chooser.take(Pass::forward, kNightly, one, visit_);
    if (frame.op->is('c') && may_compile(frame) && frame.world == 2)
      chooser.take(Pass::traced_rule, kNightly, least_compiled(frame), later);
    if (tries_compiler) chooser.take(Pass::compiler, kNightly, 4 + 8 * one, later);
  }

  void add_samples(CallFrame frame) {
    Random random = random_for(frame, fmt::format("{}/{}", static_cast<int>(listing_.part), listing_.seed));
    for (std::int64_t left = samples_for(frame, listing_.part) - random.below(100); left > 0; left -= 100)
      visit_(sample(frame, random));
    if (listing_.part != Part::nightly || !frame.op->is('c') || !may_compile(frame)) return;
    frame.compile = frame.world == 2 ? "inductor" : "aot_eager";
    if (random.one_in(frame.world == 2 ? 12 : 32)) compiled_.push_back(sample(frame, random));
  }

  const Listing& listing_;
  const Visitor& visit_;
  std::vector<CaseId> compiled_;
};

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
  CallFrame frame{op, forms[random.below(std::ssize(forms))], world};
  if (op->is('c') && operator_cases::may_compile(frame) && random.one_in(kEagerForOneCompiled))
    frame.compile = "aot_eager";
  return operator_cases::sample(frame, random);
}

void list_operator_cases(const Listing& listing, const std::function<void(const CaseId&)>& visit) {
  if (listing.world <= 8) operator_cases::Lister(listing, visit).list();
}

}  // namespace rankdiff
