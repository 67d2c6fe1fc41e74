#include "cases/suites/operator/drawer.h"

#include <fmt/core.h>

#include <bit>

#include "cases/core/notation.h"

namespace rankdiff {
namespace {

constexpr int kCandidates = 6;
constexpr int kTwists = static_cast<int>(Twist::write) + 1;

std::vector<std::uint64_t> pairs_of_settings(const CaseId& id) {
  std::vector<std::uint64_t> singles;
  std::vector<std::uint64_t> pairs;
  for (const auto& [key, value] : id.settings) {
    if (key == "op" || key == "variant" || key == "form" || key == "mesh" || key == "order") continue;
    const std::uint64_t own = Random(stable_hash(key) + 3 * stable_hash(value)).bits();
    for (const std::uint64_t earlier : singles) pairs.push_back(own ^ earlier);
    singles.push_back(own);
  }
  return pairs;
}

}  // namespace

CallDrawer::CallDrawer(const Operator& op, std::string form, int world, const std::string& stream)
    : op_(op),
      form_(std::move(form)),
      world_(world),
      mesh_dims_(world == 4 || world == 8 ? 2 : 1),
      random_(stable_hash(fmt::format("{}/{}/{}/{}/{}", op.name, op.variant, form_, world, stream))) {}

bool CallDrawer::takes_any_shape() const {
  return op_.operands[0].shape.find_first_of("*<") != std::string::npos;
}

std::size_t CallDrawer::usual_dims(std::size_t operand) const {
  return operand_shape(op_.operands[operand], Shape(std::max<std::size_t>(op_.least_dims(), 2), 2), 0, "same")
      .size();
}

bool CallDrawer::may_be_partial(std::size_t operand) const {
  return op_.operands[operand].may_be_partial() && !op_.is('s');
}

CaseId CallDrawer::draw(const Wish& wish) {
  CaseId id = candidate(wish);
  std::ranges::copy(pairs_of_settings(id), std::inserter(seen_pairs_, seen_pairs_.end()));
  return id;
}

CaseId CallDrawer::sample(const std::string& compile) {
  std::pair<std::ptrdiff_t, CaseId> best = {-1, {}};
  for (int i = 0; i < kCandidates; ++i) {
    Wish wish{.twist = random_.one_in(4) ? Twist::none : static_cast<Twist>(random_.below(kTwists)),
              .compile = compile,
              .dynamic = random_.one_in(3)};
    if (!compile.empty() && wish.twist != Twist::layout && wish.twist != Twist::partial) {
      wish.twist = random_.one_in(2) ? Twist::before : Twist::none;
      wish.before = pick({"shape", "a"});
    }
    CaseId id = candidate(wish);
    const std::ptrdiff_t fresh = std::ranges::count_if(
        pairs_of_settings(id), [&](std::uint64_t pair) { return !seen_pairs_.contains(pair); });
    if (fresh > best.first) best = {fresh, std::move(id)};
  }
  std::ranges::copy(pairs_of_settings(best.second), std::inserter(seen_pairs_, seen_pairs_.end()));
  return best.second;
}

CaseId CallDrawer::candidate(const Wish& wish) {
  const std::string mesh = mesh_dims_ == 2 ? fmt::format("2x{}", world_ / 2) : std::to_string(world_);
  id_ = {"operator", {{"op", op_.name}, {"variant", op_.variant}, {"form", form_}, {"mesh", mesh}}};
  draw_shape(wish);
  draw_arguments(wish);
  draw_first_placements(wish);
  for (std::size_t i = 1; i < op_.operands.size(); ++i) draw_other_placements(i, wish);
  draw_twist(wish);
  const std::string* dtype = id_.find("dtype");
  const bool has_gradient = op_.is('g') && form_ != "out" && id_.find("inference") == nullptr &&
                            id_.find("write") == nullptr && (dtype == nullptr || *dtype == "f32");
  if (has_gradient && wish.backward.value_or(random_.one_in(2))) {
    set("order", "1");
    set("incoming", wish.incoming.empty() ? pick({"R", "same", "same", "S0", "S-1", "Psum"}) : wish.incoming);
  }
  if (!wish.compile.empty()) set("compile", wish.compile);
  if (!wish.compile.empty() && wish.dynamic) set("dynamic", "1");
  return id_;
}

std::string CallDrawer::pick(const Strings& values) { return values[random_.below(std::ssize(values))]; }

void CallDrawer::set(const std::string& key, std::string value) {
  id_.settings.emplace_back(key, std::move(value));
}

Shape CallDrawer::shape_of(std::size_t operand) const {
  return operand_shape(op_.operands[operand], shape_, dim_, other_);
}

void CallDrawer::draw_shape(const Wish& wish) {
  std::string sizes = wish.sizes.empty() ? pick({"even", "even", "uneven"}) : wish.sizes;
  if (wish.twist == Twist::empty) sizes = "empty";
  if (wish.twist == Twist::strided) sizes = "even";
  if (sizes == "empty") {
    shape_ = {1, 3, 4};
  } else if (sizes == "uneven") {
    shape_ = world_ == 3 ? Shape{5, 7, 5} : Shape{3, 5, 3};
  } else if (world_ == 3 || mesh_dims_ == 2) {
    shape_ = world_ == 3 ? Shape{3, 6, 3} : Shape{4, 8, 4};
  } else {
    // Equal extents hide a dimension that is taken for another, and unequal ones a rule that compares them.
    shape_ = random_.one_in(4)                                   ? Shape{4, 4, 4}
             : wish.twist == Twist::strided || random_.one_in(2) ? Shape{4, 6, 2}
                                                                 : Shape{2, 4, 6};
  }
  if (takes_any_shape()) {
    std::size_t dims =
        std::max<std::size_t>(std::stoi(pick({"1", "2", "2", "2", "3", "3"})), op_.least_dims());
    if (!wish.placements.empty()) dims = std::max<std::size_t>({dims, op_.least_dims(), 2});
    if (wish.dims > 0) dims = std::max(wish.dims, op_.least_dims());
    shape_.resize(wish.twist == Twist::scalar && op_.least_dims() == 0 ? 0 : dims);
  }
  set("shape", spell_shape(shape_));
}

void CallDrawer::draw_arguments(const Wish& wish) {
  dim_ = 0;
  other_ = "same";
  if (op_.says("DIM")) {
    const auto dims = static_cast<int>(takes_any_shape() ? shape_.size() : usual_dims(0));
    dim_ = static_cast<int>(wish.dim.value_or(random_.below(dims))) - (random_.one_in(2) ? dims : 0);
    set("dim", std::to_string(dim_));
  }
  if (op_.says("KEEP")) set("keepdim", wish.keepdim.value_or(random_.one_in(2)) ? "1" : "0");
  if (op_.says("?=")) set("keywords", pick({"0", "1"}));
  choices_.clear();
  std::size_t combination = wish.combination.value_or(random_.bits());
  for (const Option& option : op_.options) {
    choices_.push_back(combination % option.labels.size());
    combination /= option.labels.size();
  }
  if (!choices_.empty()) set("options", spell_options(choices_));
  if (op_.broadcasts() && wish.placements.size() < 2 && (wish.placements.empty() || op_.is('c'))) {
    other_ = pick({"same", "same", "row", "column", "slab", "larger", "scalar", "plain", "number"});
    if (!wish.other.empty()) other_ = wish.other;
    if ((other_ == "number" && !op_.is('n')) || (other_ == "larger" && (form_ == "inplace" || op_.is('m'))))
      other_ = "same";
    set("other", other_);
  }
  if (form_ != "out" || (!wish.placements.empty() && !op_.is('c'))) return;
  Strings places = {"same", "same", "R", "S0", "S-1", "Psum"};
  const bool keeps_type = op_.is('g') && op_.operands.back().is_numeric();
  if (op_.family == "elementwise" && keeps_type && other_ == "same") places.insert(places.end(), {"a", "a"});
  if (places.back() == "a" && op_.broadcasts()) places.insert(places.end(), {"b", "b"});
  set("out", pick(places));
}

std::string CallDrawer::spell_options(const std::vector<std::size_t>& choices) const {
  Strings given;
  for (std::size_t i = 0; i < choices.size(); ++i) {
    if (choices[i] > 0)
      given.push_back(fmt::format("{}:{}", op_.options[i].name, op_.options[i].labels[choices[i]]));
  }
  return given.empty() ? std::string(kNone) : join(given, ",");
}

std::string CallDrawer::any_placement(std::size_t operand) {
  const std::int64_t dims = std::ssize(shape_of(operand));
  const std::int64_t choice = random_.below(2 * dims + 3);
  if (choice < 2 * dims) return fmt::format("S{}", choice / 2);
  return choice > 2 * dims && may_be_partial(operand) ? partial_ : "R";
}

// The placement that lines this operand up with the first, or R.
std::string CallDrawer::lined_up(std::size_t operand, const std::string& first) const {
  if (!first.starts_with('S'))
    return may_be_partial(operand) && shape_of(operand) == shape_of(0) ? first : "R";
  const std::string& own = op_.operands[operand].shape;
  if (takes_any_shape()) {
    const bool is_alike = first.starts_with("SS") ? shape_of(operand) == shape_of(0)
                                                  : shape_of(operand).size() == shape_of(0).size();
    const bool is_row =
        own == "~" && other_ == "row" && !shape_.empty();  // cut, it must be gathered or lined up
    return is_alike && own != "l" ? first : is_row ? "S0" : "R";
  }
  const char extent = op_.operands[0].shape.at(first[first.starts_with("SS") ? 2 : 1] - '0');
  const std::size_t place = extent >= 'i' ? own.find(extent) : std::string::npos;
  return place == std::string::npos ? "R" : fmt::format("S{}", place);
}

void CallDrawer::draw_first_placements(const Wish& wish) {
  partial_ = wish.twist == Twist::partial ? pick({"Pavg", "Pmax", "Pmin", "Pavg", "Pmax", "Pprod"}) : "Psum";
  const Shape shape = shape_of(0);
  first_.clear();
  while (first_.size() < mesh_dims_) first_.push_back(any_placement(0));
  if (wish.twist == Twist::partial && may_be_partial(0)) first_[random_.below(std::ssize(first_))] = partial_;
  if (wish.twist == Twist::empty && !shape.empty()) first_[0] = "S0";
  if (!wish.placements.empty()) first_ = split(wish.placements[0], ',');
  if (wish.twist == Twist::strided && (world_ == 2 || world_ == 4) && !shape.empty() && shape[0] % 4 == 0) {
    first_.back() = "S0";
    first_[0] = "SS0x2";
  }
  set("a", join(first_, ","));
}

void CallDrawer::draw_other_placements(std::size_t operand, const Wish& wish) {
  if (operand == 1 && (other_ == "plain" || other_ == "number")) return;
  if (operand < wish.placements.size()) return set(kOperandNames[operand], wish.placements[operand]);
  const bool is_in_place = form_ == "inplace" || op_.is('m');
  const bool follows = wish.placements.size() == 1 || !random_.one_in(is_in_place ? 4 : 2);
  Strings own;
  for (const std::string& first : first_)
    own.push_back(follows ? lined_up(operand, first) : any_placement(operand));
  set(kOperandNames[operand], join(own, ","));
}

void CallDrawer::draw_twist(const Wish& wish) {
  if (wish.twist == Twist::layout && !op_.is('d')) set("layout", "transposed");
  // There DTensor derives a rule from a decomposition, which for several operands can take a minute.
  if (wish.twist == Twist::inference && (op_.operands.size() < 3 || op_.is('v'))) set("inference", "1");
  if (wish.twist == Twist::write && op_.is('a') && form_ == "functional") set("write", "1");
  const std::string* a = id_.find("a");
  const bool is_exact = a->find("Pavg") == std::string::npos && a->find("Pprod") == std::string::npos;
  if (wish.twist == Twist::dtype && is_exact && (op_.is('x') || op_.is('w')) &&
      std::has_single_bit(static_cast<unsigned>(world_))) {
    std::int64_t most = 0;
    for (std::size_t i = 0; i < op_.operands.size(); ++i) most = std::max(most, element_count(shape_of(i)));
    set("dtype", most >= kMostNarrowElements ? "i64"
                 : op_.is('x')               ? pick({"f32", "bf16", "i64", "i64"})
                                             : pick({"f32", "i64"}));
  }
  if (wish.twist != Twist::before) return;
  Strings keys = {"dim", "keepdim", "other", "a", "shape"};
  for (const Option& option : op_.options) keys.push_back(option.name);
  const std::string change = change_before(wish.before.empty() ? pick(keys) : wish.before);
  if (!change.empty()) set("before", change);
}

// Empty if the call has no such key.
std::string CallDrawer::change_before(const std::string& key) {
  const std::int64_t dims = std::ssize(shape_of(0));
  if (key == "keepdim" && op_.says("KEEP")) return *id_.find(key) == "1" ? "keepdim:0" : "keepdim:1";
  if (key == "dim" && op_.says("DIM") && dims > 1) return fmt::format("dim:{}", (dim_ + dims + 1) % dims);
  if (key == "other" && (other_ == "number" || other_ == "plain")) return "other:scalar";
  if (key == "a" && dims > 0) {
    const std::string& own = first_[0];
    const bool swaps_partial = own.starts_with('P') && id_.find("dtype") == nullptr;
    const std::string first = swaps_partial ? (own == "Psum" ? "Pavg" : "Psum")
                              : own == "S0" ? (dims > 1 ? "S1" : "R")
                                            : "S0";
    return "a:" + join(Strings(mesh_dims_, first), ",");
  }
  if (key == "shape" && !shape_.empty()) {
    Shape larger = shape_;
    larger[random_.below(std::ssize(larger))] += std::int64_t{2} * world_;
    return "shape:" + spell_shape(larger);
  }
  const auto option = std::ranges::find(op_.options, key, &Option::name);
  if (option == op_.options.end()) return "";
  std::vector<std::size_t> choices = choices_;
  std::size_t& choice = choices[option - op_.options.begin()];
  choice = (choice + 1) % option->labels.size();
  return "options:" + spell_options(choices);
}

}  // namespace rankdiff
