#include "cases/suites/operator/circumstances.h"

#include <algorithm>

namespace rankdiff {
namespace operator_circumstances {
namespace {

using Word = std::string_view;

enum class Topic : std::uint8_t {
  sharded,
  shard_dim,
  last_dim,
  against_dim,
  strided,
  partial,
  replicated,
  together,
  pattern,
  grid,
  split,
  dims,
  extents,
  dim,
  negative,
  keepdim,
  keywords,
  option,
  other,
  out,
  dtype,
  other_dtype,
  layout,
  inference,
  after,
  before,
  cached,
  incoming,
  frozen,
  dynamic,
  guard,
  alike,
};

std::size_t code_of(Word word) { return stable_hash(word) % 65521; }

// How mesh dimensions cut a tensor's dimension.
enum class Split : std::uint8_t { even, single_rows, uneven, empty };

Split split_of(const DrawnCall& call, std::size_t operand) {
  Shape largest = call.shapes[operand];
  Shape smallest = largest;
  Split worst = Split::even;
  for (std::size_t i = 0; i < call.mesh.size(); ++i) {
    const auto* shard = std::get_if<Shard>(&call.placements[operand][i]);
    if (shard == nullptr) continue;
    const std::int64_t ranks = call.mesh[i];
    std::int64_t& most = largest[shard->dim];
    std::int64_t& least = smallest[shard->dim];
    most = (most + ranks - 1) / ranks;
    least = std::max<std::int64_t>(least - (least + ranks - 1) / ranks * (ranks - 1), 0);
    worst = std::max(worst, least == 0     ? Split::empty
                            : least < most ? Split::uneven
                            : most == 1    ? Split::single_rows
                                           : Split::even);
  }
  return worst;
}

class Notes {
 public:
  explicit Notes(const DrawnCall& call) : call_(call), op_(*call.op) {
    all.reserve(48);
    for (std::size_t i = 0; i < call.placements.size(); ++i) {
      if (!call.placements[i].empty()) note_operand(i);
    }
    note_relations();
    note_shape();
    note_arguments();
    note_setting();
    if (!call.changed.empty()) note_first_call();
  }

  // `value` only tells the circumstances of one topic apart.
  void note(Topic topic, std::size_t value, int weight, bool is_fragile = false) {
    const auto key = static_cast<std::uint32_t>(static_cast<std::size_t>(topic) << 24U | value);
    if (std::ranges::count(all, key, &Circumstance::key) == 0)
      all.push_back({key, weight, false, is_fragile});
  }

  void note_placement(Topic topic, std::size_t value, int weight, bool is_fragile = false) {
    const std::size_t count = all.size();
    note(topic, value, weight, is_fragile);
    // On two mesh dimensions, only what one cannot show is worth the further ranks.
    if (all.size() > count) all.back().is_of_placement = call_.world != 4 || topic == Topic::grid;
  }

  // Those, and whatever could hide them.
  Circumstances of(std::initializer_list<Topic> topics) && {
    std::erase_if(all, [&](const Circumstance& one) {
      return !one.is_fragile && std::ranges::count(topics, static_cast<Topic>(one.key >> 24U)) == 0;
    });
    return std::move(all);
  }

  Circumstances all;

 private:
  // The first two operands count in full, and later ones for less.
  static int scaled(int weight, std::size_t operand) { return operand < 2 ? weight : (weight * 8 + 9) / 10; }

  void note_shard(std::size_t operand, const Shard& shard) {
    const std::size_t own = operand * 16;
    const std::size_t dims = call_.shapes[operand].size();
    if (shard.split_factor) return note_placement(Topic::strided, 0, 2, true);
    note_placement(Topic::sharded, own, scaled(10, operand));
    if (op_.family == "elementwise" && call_.shapes.size() == 1 && call_.compile == kNone) return;
    note_placement(Topic::shard_dim, own + shard.dim, scaled(shard.dim < 2 ? 5 : 3, operand));
    if (operand == 0 && op_.takes_any_shape() && dims > 1 && shard.dim + 1 == static_cast<int>(dims))
      note_placement(Topic::last_dim, 0, 3);
    if (operand > 0 || !op_.says("DIM")) return;
    const int dim = positive_dim(call_.dim, dims);
    const bool is_next = op_.says("NEXT") && shard.dim == (dim + 1) % static_cast<int>(dims);
    note_placement(Topic::against_dim,
                   shard.dim == dim  ? 0
                   : is_next         ? 1
                   : shard.dim < dim ? 2
                                     : 3,
                   shard.dim == dim ? 10 : 5);
  }

  void note_operand(std::size_t operand) {
    const Placements& placements = call_.placements[operand];
    const bool is_written = operand == 0 && (call_.form == "inplace" || call_.out == "a" || op_.is('m'));
    for (const Placement& placement : placements) {
      if (const auto* shard = std::get_if<Shard>(&placement)) note_shard(operand, *shard);
      if (const auto* partial = std::get_if<Partial>(&placement)) {
        // Few calls in place can keep a Partial, and the others refuse it.
        const int rarer = is_written || partial->op == ReduceOp::prod ? 1 : 4;
        const int weight = partial->op != ReduceOp::sum           ? rarer
                           : is_written && !op_.has_exact_types() ? 3
                                                                  : 10;
        note_placement(Topic::partial, operand * 16 + static_cast<std::size_t>(partial->op),
                       scaled(weight, operand), is_written);
      }
    }
    if (std::ranges::none_of(placements, is_shard)) {
      if (!has_partial(placements) && call_.shapes.size() > 1)
        note(Topic::replicated, operand, operand < 2 ? 4 : 2);
      return;
    }
    const Split split = split_of(call_, operand);
    has_empty_shard_ = has_empty_shard_ || split == Split::empty;
    if (split == Split::empty) note(Topic::split, 0, 4, true);
    if (split == Split::uneven) note(Topic::split, operand == 0 ? 1 : 2, operand == 0 ? 8 : 3);
    if (split == Split::single_rows && operand == 0) note(Topic::split, 3, 2);
    if (split == Split::even && operand == 0) note(Topic::split, 4, 3);
  }

  void note_grid() {
    const Placements& own = call_.placements[0];
    if (own.size() == 1) return note_placement(Topic::grid, 32 + own[0].index(), is_shard(own[0]) ? 2 : 1);
    const auto* outer = std::get_if<Shard>(own.data());
    const auto* inner = std::get_if<Shard>(&own[1]);
    if (outer != nullptr && inner != nullptr) {
      const bool is_nested = outer->dim == inner->dim;
      note_placement(Topic::grid, is_nested ? 16 : 17, 12);
      if (is_nested && op_.says("DIM") && outer->dim == positive_dim(call_.dim, call_.shapes[0].size()))
        note_placement(Topic::grid, 18, 8);
      if (outer->dim > inner->dim) note_placement(Topic::grid, 19, 2);
      // Batch, rows, columns and the inner dimension each have a strategy of their own.
      if (op_.family == "product" && call_.is_lined_up && !is_nested)
        note_placement(Topic::grid, 64 + 8 * outer->dim + inner->dim, 10);
    } else {
      note_placement(Topic::grid, 3 * own[0].index() + own[1].index(),
                     has_partial(own) && std::ranges::any_of(own, is_shard) ? 4 : 2);
    }
    if (call_.placements.size() < 2 || call_.placements[1].empty()) return;
    const Placements& second = call_.placements[1];
    if (is_shard(own[0]) != is_shard(own[1]) && is_shard(own[0]) == is_shard(second[1]) &&
        is_shard(own[1]) == is_shard(second[0]))
      note_placement(Topic::grid, has_partial(own) ? 21 : 20, has_partial(own) ? 2 : 10);
  }

  void note_relations() {
    if (call_.world == 4) note_grid();
    if (call_.shapes.size() < 2) return;
    const auto is_whole = [](const Placements& own) {
      return std::ranges::all_of(own, [](const Placement& one) { return one == Placement(); });
    };
    const auto whole = static_cast<std::size_t>(std::ranges::count_if(call_.placements, is_whole));
    if (whole + 1 == call_.shapes.size()) note(Topic::together, 0, 5);
    if (whole == call_.shapes.size()) return;
    note(Topic::together, call_.is_lined_up ? 1 : 2, 6);
    // A rule that only compares placements takes these for lined up.
    if (!call_.is_lined_up && !has_partial(call_.placements[0]) &&
        std::ranges::count(call_.placements, call_.placements[0]) == std::ssize(call_.placements))
      note_placement(Topic::alike, op_.broadcasts() ? code_of(call_.other) : 0, 6);
    // A rule is a list of such patterns of Replicate, Shard and Partial.
    std::size_t pattern = 0;
    for (std::size_t i = 0; i < std::min<std::size_t>(call_.placements.size(), 3); ++i)
      pattern = 3 * pattern + (call_.placements[i].empty() ? 0 : call_.placements[i][0].index());
    if (pattern > 0 && (whole + 1 == call_.shapes.size() || call_.is_lined_up || call_.shapes.size() == 2))
      note_placement(Topic::pattern, pattern, 5);
  }

  // With few elements, or one along a dimension, a wrong rule often gives the right values.
  void note_shape() {
    const Shape& shape = call_.shapes[0];
    if (op_.takes_any_shape()) note(Topic::dims, shape.size(), shape.size() == 3 ? 3 : 2, shape.empty());
    if (shape.size() > 1 && shape[0] == shape[1] && shape[0] == shape.back()) note(Topic::extents, 0, 2);
    if (std::ranges::count(call_.shape, 1) > 0 && !has_empty_shard_) note(Topic::extents, 1, 2, true);
  }

  void note_arguments() {
    if (op_.says("DIM")) {
      const std::size_t dims = call_.shapes[0].size();
      const int dim = positive_dim(call_.dim, dims);
      note(Topic::negative, call_.dim < 0 ? 1 : 0, call_.dim < 0 ? 8 : 2);
      note(Topic::dim, dim == 0 ? 0 : dim + 1 == static_cast<int>(dims) ? 1 : 2, 2);
    }
    if (op_.says("KEEP")) note(Topic::keepdim, call_.keepdim ? 1 : 0, call_.keepdim ? 8 : 4);
    if (call_.keywords) note(Topic::keywords, 0, 1);
    for (std::size_t i = 0; i < call_.choices.size(); ++i) {
      const int weight = call_.choices[i] == 0 ? 5 : op_.options[i].labels.size() > 3 ? 6 : 8;
      note(Topic::option, i * 16 + call_.choices[i], weight);
    }
    if (op_.broadcasts())
      note(Topic::other, code_of(call_.other), call_.other == "number" ? 8 : call_.other == "a" ? 2 : 4);
    if (call_.form == "out") note(Topic::out, code_of(call_.out), 8, call_.out == "Psum");
  }

  void note_setting() {
    // The wide bound of bf16 lets small errors through.
    const bool is_coarse = call_.dtype == "bf16" && !op_.is('x');
    if (op_.has_narrow_types())
      note(Topic::dtype, code_of(call_.dtype), call_.dtype == "f32" ? 1 : 3, is_coarse);
    if (call_.other_dtype != call_.dtype) note(Topic::other_dtype, code_of(call_.other_dtype), 3);
    if (call_.layout == "transposed") note(Topic::layout, 0, call_.form == "inplace" ? 6 : 2);
    if (call_.layout != "transposed") note(Topic::layout, call_.layout == "contiguous" ? 1 : 2, 1);
    if (call_.inference) note(Topic::inference, 0, op_.is('v') ? 8 : 1, !op_.is('v'));
    if (call_.write) note(Topic::after, 0, 8);
    if (call_.again) note(Topic::after, 1, 3);
  }

  void note_first_call() {
    const bool is_argument = call_.before.starts_with("options") || call_.changed == "dim" ||
                             call_.changed == "keepdim" || call_.changed == "other";
    // DTensor keeps a mask of the indices that a rank lacks.
    const bool has_other_indices = call_.changed == "seed" && op_.family == "index";
    note(Topic::before, code_of(call_.changed), is_argument || has_other_indices ? 6 : 1);
    // A key of the cache that lacks an argument shows where that argument decides on the placements.
    const auto* shard = std::get_if<Shard>(call_.placements[0].data());
    if (is_argument && shard != nullptr &&
        (call_.changed != "dim" || shard->dim == positive_dim(call_.dim, call_.shapes[0].size())))
      note_placement(Topic::cached, code_of(call_.changed), 8);
  }

  const DrawnCall& call_;
  const Operator& op_;
  bool has_empty_shard_ = false;
};

}  // namespace
}  // namespace operator_circumstances

Circumstances circumstances_of_forward(const DrawnCall& call) {
  return std::move(operator_circumstances::Notes(call).all);
}

Circumstances circumstances_of_backward(const DrawnCall& call) {
  using namespace operator_circumstances;
  Notes notes(call);
  notes.note_placement(Topic::incoming, code_of(call.incoming),
                       call.incoming == "same" ? 10
                       : call.incoming == "R"  ? 3
                                               : 6);
  if (call.frozen != kNone) notes.note(Topic::frozen, code_of(call.frozen), 5);
  return std::move(notes.all);
}

Circumstances circumstances_of_traced_rule(const DrawnCall& call) {
  using namespace operator_circumstances;
  using enum Topic;
  Notes notes(call);
  if (call.has_backward) notes.note(incoming, 0, 6);
  if (call.incoming == "inside" && !is_shard(call.placements[0][0])) notes.note_placement(incoming, 1, 40);
  if (call.dynamic) notes.note(dynamic, 0, 40);
  if (call.dynamic && call.changed == "shape") notes.note(dynamic, 1, 12);
  return std::move(notes).of(
      {sharded, shard_dim, against_dim, split, negative, keepdim, option, incoming, dynamic});
}

Circumstances circumstances_of_compiler(const DrawnCall& call) {
  using namespace operator_circumstances;
  using enum Topic;
  Notes notes(call);
  if (call.has_backward) notes.note(incoming, code_of(call.incoming), 10);
  if (call.dynamic) notes.note(dynamic, 0, 10);
  const Placement& own = call.placements[0][0];
  if (own == Placement()) notes.note_placement(replicated, 8, 5);
  // A guard must tell each kind of placement, and each shape, from the one that was compiled before.
  if (call.changed == "a") notes.note_placement(guard, own.index(), 20);
  if (call.changed == "shape") notes.note(guard, 8, 16);
  if (call.changed == "dtype" || call.changed == "layout") notes.note(guard, code_of(call.changed), 4);
  return std::move(notes).of(
      {sharded, shard_dim, partial, replicated, grid, split, layout, guard, incoming, dynamic});
}

}  // namespace rankdiff
