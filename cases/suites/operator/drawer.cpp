#include "cases/suites/operator/drawer.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "cases/core/notation.h"

namespace rankdiff {
namespace operator_drawing {
namespace {

using Word = std::string_view;

// One for each choice. Where there is one for each dimension, option or operand, they follow each other.
enum Die : std::uint8_t {
  kMesh,
  kDims,
  kSquare,
  kExtent,
  kDim = kExtent + 4,
  kNegative,
  kKeepdim,
  kKeywords,
  kOption,
  kOther = kOption + 6,
  kOut,
  kTogether,
  kStrided,
  kManner,
  kReduction = kManner + 5,
  kPlacement = kReduction + 5,
  kType = kPlacement + 10,
  kOtherType,
  kLayout,
  kInference,
  kAfter,
  kIncoming,
  kInside,
  kFrozen,
  kDynamic,
  kHasBefore,
  kBefore,
  kChange,
  kSeed
};
static_assert(kSeed < Dice::kCount);

std::string spell_options(const Operator& op, const std::vector<std::size_t>& choices) {
  Strings given;
  for (std::size_t i = 0; i < choices.size(); ++i) {
    if (choices[i] > 0) given.push_back(op.options[i].name + ":" + op.options[i].labels[choices[i]]);
  }
  return given.empty() ? std::string(kNone) : join(given, ",");
}

class Drawer : public DrawnCall {
 public:
  Drawer(const CallFrame& frame, Dice& dice) : DrawnCall{frame}, dice_(dice) {
    draw_shape();
    draw_arguments();
    for (const OperandKind& kind : op->operands) shapes.push_back(operand_shape(kind, shape, dim, other));
    placements.resize(shapes.size());
    draw_first_placements();
    for (std::size_t i = 1; i < shapes.size(); ++i) draw_later_placements(i);
    draw_types();
    draw_circumstances();
    if (form != "out" && incoming != "inside" && dice_.one_in(kHasBefore, is_compiled() ? 2 : 5))
      draw_first_call();
  }

 private:
  [[nodiscard]] bool is_compiled() const { return compile != kNone; }
  [[nodiscard]] bool is_wide() const { return dtype == "f64" && other_dtype == "f64"; }
  [[nodiscard]] bool writes() const { return form == "inplace" || op->is('m'); }

  [[nodiscard]] bool has_reduction(std::initializer_list<ReduceOp> ops) const {
    return std::ranges::any_of(placements, [&](const Placements& own) {
      return has_partial(own) && std::ranges::count(ops, partial_ops(own)[0]) > 0;
    });
  }

  // Even, uneven and empty shards all come of these.
  std::int64_t draw_extent(std::size_t die) {
    if (world == 2) return dice_.pick(die, {2, 4, 4, 4, 6, 6, 3, 5, 5, 1});
    if (world == 3) return dice_.pick(die, {3, 6, 6, 6, 5, 7, 4, 2});
    return dice_.pick(die, {4, 4, 4, 8, 8, 2, 6, 5, 7, 3, 1});
  }

  void draw_shape() {
    const bool is_grid = world == 8 || (world == 4 && !dice_.one_in(kMesh, 6));
    mesh = is_grid ? Shape{2, world / 2} : Shape{world};
    if (has_lone_mesh_dim) mesh = dice_.one_in(kMesh, 2) ? Shape{1, world} : Shape{world, 1};
    std::size_t dims = 3;
    if (op->takes_any_shape())
      dims = std::max<std::size_t>(dice_.pick(kDims, {0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4}), op->least_dims());
    const bool is_square = dims > 1 && dims < 4 && dice_.one_in(kSquare, 6);
    for (std::size_t i = 0; i < dims; ++i) {
      const std::int64_t least = i == 0 || !op->is('b') ? 1 : 3;
      shape.push_back(std::max(draw_extent(kExtent + (is_square ? 0 : i)), least));
    }
    while (element_count(shape) > 2 * kMostNarrowElements) {
      std::int64_t& largest = *std::ranges::max_element(shape);
      largest -= 2;
    }
  }

  void draw_arguments() {
    if (op->says("DIM")) {
      const auto dims = static_cast<int>(op->takes_any_shape() ? shape.size() : op->operands[0].shape.size());
      dim = dice_.below(kDim, dims);
      if (dice_.one_in(kNegative, 2)) dim -= dims;
    }
    keepdim = op->says("KEEP") && dice_.one_in(kKeepdim, 2);
    keywords = op->says("?=") && dice_.one_in(kKeywords, 2);
    for (const Option& option : op->options)
      choices.push_back(dice_.below(kOption + choices.size(), std::ssize(option.labels)));
    if (op->broadcasts()) draw_other();
    if (form != "out") return;
    out = dice_.pick<Word>(kOut, {"same", "same", "R", "S0", "S-1", "Psum", "a", "b"});
    const bool takes_operand = op->family == "elementwise" && op->is('g') && other == "same" &&
                               op->operands.back().is_numeric() && (out == "a" || op->broadcasts());
    if ((out == "a" || out == "b") && !takes_operand) out = "same";
  }

  void draw_other() {
    other = dice_.pick<Word>(kOther, {"same", "same", "same", "same", "row", "column", "slab", "larger",
                                      "scalar", "plain", "number", "number", "a"});
    // Autograd may need the operand that a call in place overwrites.
    const bool may_be_a = op->operands[0].values == op->operands[1].values && !(writes() && has_backward);
    if ((other == "number" && !op->is('n')) || (other == "larger" && writes()) || (other == "a" && !may_be_a))
      other = "same";
  }

  Placement any_placement(std::size_t operand, std::size_t mesh_dim) {
    const auto dims = static_cast<int>(shapes[operand].size());
    const int choice = dice_.below(kPlacement + 2 * operand + mesh_dim, 2 * dims + 3);
    if (choice < 2 * dims) return Shard{choice / 2};
    if (choice == 2 * dims || !op->may_be_partial(operand)) return Replicate{};
    using enum ReduceOp;
    return Partial{
        dice_.pick(kReduction + operand, {sum, sum, sum, sum, sum, avg, avg, max, max, min, prod})};
  }

  void draw_first_placements() {
    Placements& own = placements[0];
    for (std::size_t i = 0; i < mesh.size(); ++i) own.push_back(any_placement(0, i));
    auto* shard = std::get_if<Shard>(own.data());
    if (shard == nullptr || mesh[0] != 2 || world > 4 || has_lone_mesh_dim || shapes[0][shard->dim] % 4 != 0)
      return;
    if (!dice_.one_in(kStrided, 8)) return;
    own.back() = *shard;
    shard->split_factor = 2;
  }

  // The operand's dimension that goes with one of the first operand, or -1.
  [[nodiscard]] int partner_of(std::size_t operand, int first_dim) const {
    const std::string& own = op->operands[operand].shape;
    const auto dims = static_cast<int>(shapes[0].size());
    if (!op->takes_any_shape()) {
      const char extent = op->operands[0].shape.at(first_dim);
      return extent >= 'i' && own.find(extent) != std::string::npos ? static_cast<int>(own.find(extent)) : -1;
    }
    if (own == "l" && op->family == "foreach") return 0;
    if (own == "^") {
      const int gone = positive_dim(dim, dims);
      return first_dim == gone ? -1 : first_dim - (first_dim > gone ? 1 : 0);
    }
    const int from_the_back = first_dim - dims + static_cast<int>(shapes[operand].size());
    const bool is_spread = from_the_back < 0 || shapes[operand][from_the_back] < shapes[0][first_dim];
    return own != "<" && (is_spread || own.find_first_of("*~l_") == std::string::npos) ? -1 : from_the_back;
  }

  [[nodiscard]] Placement lined_up(std::size_t operand, const Placement& first) const {
    const bool is_alike = shapes[operand] == shapes[0];
    const auto* shard = std::get_if<Shard>(&first);
    if (shard == nullptr) return op->may_be_partial(operand) && is_alike ? first : Replicate{};
    const int partner = partner_of(operand, shard->dim);
    if (partner < 0 || (shard->split_factor && !is_alike)) return Replicate{};
    return Shard{partner, shard->split_factor};
  }

  // People give every tensor the same placements, whatever its dimensions mean.
  [[nodiscard]] bool can_lie_as_first(std::size_t operand) const {
    return std::ranges::all_of(placements[0], [&](const Placement& one) {
      const auto* shard = std::get_if<Shard>(&one);
      if (shard == nullptr) return !is_partial(one) || op->may_be_partial(operand);
      return !shard->split_factor && shard->dim < std::ssize(shapes[operand]);
    });
  }

  void draw_later_placements(std::size_t operand) {
    if (operand == 1 && is_no_dtensor(other)) return;
    const int together = dice_.below(kTogether, 8);
    Placements& own = placements[operand];
    if (together == 2 && can_lie_as_first(operand)) {
      own = placements[0];
      for (const Placement& one : own) is_lined_up = is_lined_up && one == lined_up(operand, one);
      return;
    }
    const int manner = together < 2 ? 0 : dice_.below(kManner + operand, 5);
    // One mesh dimension cuts the first operand, and the other may cut this one.
    const bool is_crossable =
        mesh.size() == 2 && !shapes[operand].empty() && std::ranges::count_if(placements[0], is_shard) == 1;
    for (std::size_t i = 0; i < mesh.size(); ++i) {
      const Placement in_line = lined_up(operand, placements[0][i]);
      if (manner == 2 && is_crossable) {
        own.push_back(is_shard(placements[0][i]) ? Placement() : Shard{0});
      } else {
        own.push_back(manner == 0 ? in_line : manner == 1 ? Replicate{} : any_placement(operand, i));
      }
      is_lined_up = is_lined_up && own.back() == in_line;
    }
  }

  [[nodiscard]] bool suits(Word type) const {
    std::int64_t most = 0;
    for (const Shape& own : shapes) most = std::max(most, element_count(own));
    if (!std::has_single_bit(static_cast<unsigned>(world)) || !op->has_narrow_types() ||
        !op->operands[0].is_numeric() || has_reduction({ReduceOp::avg, ReduceOp::prod}))
      return false;
    if (type == "bf16")
      return !has_backward && most < kMostNarrowElements &&
             (op->is('x') || std::ranges::none_of(placements, has_partial));
    return most <= 2 * kMostNarrowElements;
  }

  [[nodiscard]] bool suits_first(Word type) const {
    return suits(type) && (type != "i64" || (op->has_exact_types() && !has_backward));
  }

  void draw_types() {
    if (!op->has_narrow_types()) return;
    const Word type = dice_.pick<Word>(kType, {"f64", "f64", "f64", "f64", "f32", "bf16", "i64"});
    if (type != "f64" && suits_first(type)) dtype = type;
    other_dtype = dtype;
    if (!op->is('p') || other == "number" || other == "a" || out == "a" || out == "b") return;
    const Word second = dice_.pick<Word>(kOtherType, {"", "", "", "", "f64", "f32", "i64"});
    if (!second.empty() && suits(second) && !(form == "inplace" && dtype == "i64")) other_dtype = second;
  }

  void draw_circumstances() {
    if (!op->is('d')) {
      const int choice = dice_.below(kLayout, 8);
      if (choice < 2 && shapes[0].size() > 1) layout = "transposed";
      if (choice == 2 && shapes.size() > 1 && shapes[1].size() > 1) layout = "others_transposed";
    }
    // In that mode DTensor derives a rule from a decomposition, which for several operands can take a minute.
    inference = !has_backward && !is_compiled() && (shapes.size() < 3 || op->is('v')) &&
                dice_.one_in(kInference, op->is('v') ? 2 : 12);
    if (form == "functional" && !op->is('m') && !op->is('r')) {
      const int choice = dice_.below(kAfter, 4);
      write = choice < 2 && op->is('a') && !has_backward && !is_compiled() &&
              !has_reduction({ReduceOp::max, ReduceOp::min});
      again = choice == 2;
    }
    if (has_backward) {
      incoming = dice_.pick<Word>(kIncoming, {"R", "same", "same", "same", "S0", "S-1", "Psum"});
      if (is_compiled() && dice_.one_in(kInside, 3)) incoming = "inside";
      const auto operand = static_cast<std::size_t>(dice_.below(kFrozen, 8));
      if (shapes.size() > 1 && operand < std::min<std::size_t>(shapes.size(), 3) && takes_gradient(operand) &&
          takes_gradient(operand == 0 ? shapes.size() - 1 : 0))
        frozen = kOperandNames[operand];
    }
    dynamic = is_compiled() && dice_.one_in(kDynamic, 2);
    const auto is_of_chance = [](const OperandKind& kind) {
      return !kind.is_numeric() || kind.values == "few";
    };
    if (std::ranges::any_of(op->operands, is_of_chance)) seed = dice_.below(kSeed, 4);
  }

  [[nodiscard]] bool takes_gradient(std::size_t operand) const {
    const OperandKind& kind = op->operands[operand];
    return kind.is_numeric() && kind.takes_gradient && !placements[operand].empty() &&
           (operand != 1 || other_dtype != "i64");
  }

  void draw_first_call() {
    // A first call that fails on one rank, as many do on an empty shard, would put the ranks out of step.
    if (std::ranges::any_of(shape, [&](std::int64_t extent) { return extent < world; }) ||
        (world > 2 && std::ranges::any_of(shape, [&](std::int64_t extent) { return extent % world != 0; })))
      return;
    std::vector<Word> keys = {"a", "shape", "dtype", "layout", "seed"};
    if (is_compiled()) keys.insert(keys.end(), {"a", "shape", "shape", "shape"});
    if (op->says("DIM")) keys.insert(keys.end(), 2, "dim");
    if (op->says("KEEP")) keys.insert(keys.end(), 2, "keepdim");
    if (other == "number" || other == "plain") keys.insert(keys.end(), 2, "other");
    const auto choice =
        static_cast<std::size_t>(dice_.below(kBefore, std::ssize(keys) + 2 * std::ssize(choices)));
    if (choice >= keys.size()) return change_option((choice - keys.size()) / 2);
    const std::string value = another_value(keys[choice]);
    if (value.empty()) return;
    changed = keys[choice];
    before = fmt::format("{}:{}", changed, value);
  }

  void change_option(std::size_t place) {
    const std::int64_t count = std::ssize(op->options[place].labels);
    std::vector<std::size_t> others = choices;
    others[place] = (others[place] + 1 + dice_.below(kChange, count - 1)) % count;
    changed = op->options[place].name;
    before = "options:" + spell_options(*op, others);
  }

  // Empty if there is no such call.
  std::string another_value(Word key) {
    const auto dims = static_cast<int>(shapes[0].size());
    if (key == "keepdim") return keepdim ? "0" : "1";
    if (key == "seed") return std::to_string(seed + 1);
    if (key == "other") return "scalar";
    if (key == "dtype") return dtype != "f64" ? "f64" : suits_first("f32") ? "f32" : "";
    if (key == "a") return dims == 0 ? "" : spell(Placements(mesh.size(), another_placement()));
    if (key == "layout")
      return op->is('d') || dims < 2 ? "" : layout == "transposed" ? "contiguous" : "transposed";
    if (shape.empty() || !is_wide()) return "";  // the rest may make an operand larger
    if (key == "dim")
      return dims < 2 ? "" : std::to_string((dim + dims + 1 + dice_.below(kChange, dims - 1)) % dims);
    Shape larger = shape;
    larger[dice_.below(kChange, std::ssize(shape))] += std::int64_t{2} * world;
    return spell_shape(larger);
  }

  [[nodiscard]] Placement another_placement() const {
    const Placement& own = placements[0][0];
    if (is_partial(own) && is_wide())
      return Partial{own == Placement(Partial{}) ? ReduceOp::avg : ReduceOp::sum};
    if (own != Placement(Shard{0})) return Shard{0};
    return shapes[0].size() > 1 ? Placement(Shard{1}) : Replicate{};
  }

  Dice& dice_;
};

}  // namespace
}  // namespace operator_drawing

DrawnCall draw_call(const CallFrame& frame, Dice& dice) {
  operator_drawing::Drawer drawer(frame, dice);
  return std::move(static_cast<DrawnCall&>(drawer));
}

CaseId id_of(const DrawnCall& call) {
  CaseId id{"operator",
            {{"op", call.op->name},
             {"variant", call.op->variant},
             {"mesh", spell_shape(call.mesh)},
             {"shape", spell_shape(call.shape)},
             {"dim", std::to_string(call.dim)},
             {"options", operator_drawing::spell_options(*call.op, call.choices)},
             {"before", call.before},
             {"seed", std::to_string(call.seed)}}};
  for (std::size_t i = 0; i < call.placements.size(); ++i) {
    if (!call.placements[i].empty()) id.settings.emplace_back(kOperandNames[i], spell(call.placements[i]));
  }
  const std::initializer_list<std::pair<const char*, std::string_view>> words = {
      {"form", call.form},         {"other", call.other},   {"out", call.out},
      {"dtype", call.dtype},       {"layout", call.layout}, {"other_dtype", call.other_dtype},
      {"incoming", call.incoming}, {"frozen", call.frozen}, {"compile", call.compile}};
  for (const auto& [key, word] : words) id.settings.emplace_back(key, word);
  const std::initializer_list<std::pair<const char*, bool>> flags = {
      {"keepdim", call.keepdim}, {"keywords", call.keywords}, {"inference", call.inference},
      {"write", call.write},     {"again", call.again},       {"order", call.has_backward},
      {"dynamic", call.dynamic}};
  for (const auto& [key, is_set] : flags) {
    if (is_set) id.settings.emplace_back(key, "1");
  }
  return id;
}

}  // namespace rankdiff
