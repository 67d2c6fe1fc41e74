// The cases of the tiers. Each line of the table draws its own, so that a new line changes no other's.
#include <fmt/core.h>

#include <bit>
#include <unordered_set>

#include "cases/core/notation.h"
#include "cases/suites/operator/call.h"

namespace rankdiff {
namespace operator_cases {
namespace {

constexpr int kCandidates = 6;  // of which a sample is the one with the most pairs of settings that are new

// What a case has beside plain shards and a Psum. Each would hide the others, so a case has one.
enum class Twist { none, partial, empty, scalar, dtype, layout, inference, before, strided };

// Where each operand lies is decided by the first, as far as its shape allows; or each is drawn apart.
struct Wish {
  std::string a;      // on the first mesh dimension; empty to draw it
  std::string sizes;  // "even", "uneven" or "empty"; empty to draw them
  std::optional<int> dim;
  Twist twist = Twist::none;
  std::string before;  // the key that a first call changes; empty to draw it
  std::string compile;
};

class Drawer {
 public:
  Drawer(const Operator& op, std::string form, int world, const std::string& stream)
      : op_(op),
        form_(std::move(form)),
        world_(world),
        mesh_dims_(world == 4 || world == 8 ? 2 : 1),
        random_(stable_hash(fmt::format("{}/{}/{}/{}/{}", op.name, op.variant, form_, world, stream))) {}

  [[nodiscard]] bool is_free() const {
    return op_.operands[0].shape.find_first_of("*<") != std::string::npos;
  }
  [[nodiscard]] std::size_t usual_dims() const {
    return is_free() ? std::max<std::size_t>(op_.least_dims(), 2) : dims_of(0, {2, 2, 2});
  }

  CaseId draw(const Wish& wish) {
    id_ = {"operator",
           {{"op", op_.name},
            {"variant", op_.variant},
            {"form", form_},
            {"mesh", mesh_dims_ == 2 ? fmt::format("2x{}", world_ / 2) : std::to_string(world_)}}};
    twist_ = wish.twist;
    is_directed_ = !wish.a.empty();
    draw_shape(wish);
    draw_options(wish);
    for (std::size_t i = 0; i < op_.operands.size(); ++i) draw_placements(i, wish.a);
    draw_twist(wish);
    const std::string* dtype = id_.find("dtype");
    const bool has_gradient = op_.is('g') && form_ != "out" && id_.find("inference") == nullptr &&
                              (dtype == nullptr || *dtype == "f32");
    if (has_gradient) set("order", "1");
    if (has_gradient) set("incoming", pick({"R", "same", "same", "S0", "S-1", "Psum"}));
    if (!wish.compile.empty()) set("compile", wish.compile);
    if (!wish.compile.empty() && random_.one_in(3)) set("dynamic", "1");
    remember(id_);
    return id_;
  }

  CaseId sample(const std::string& compile = "") {
    std::pair<int, CaseId> best = {-1, {}};
    is_trying_ = true;
    for (int i = 0; i < kCandidates; ++i) {
      Twist twist = random_.one_in(3) ? Twist::none : static_cast<Twist>(random_.below(9));
      if (!compile.empty() && twist != Twist::layout) twist = random_.one_in(2) ? Twist::before : Twist::none;
      CaseId id =
          draw({.twist = twist, .before = compile.empty() ? "" : pick({"shape", "a"}), .compile = compile});
      const auto fresh = static_cast<int>(
          std::ranges::count_if(pairs_of(id), [&](std::uint64_t pair) { return !seen_.contains(pair); }));
      if (fresh > best.first) best = {fresh, std::move(id)};
    }
    is_trying_ = false;
    remember(best.second);
    return best.second;
  }

 private:
  static std::vector<std::uint64_t> pairs_of(const CaseId& id) {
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

  void remember(const CaseId& id) {
    if (!is_trying_) std::ranges::copy(pairs_of(id), std::inserter(seen_, seen_.end()));
  }

  std::string pick(std::initializer_list<std::string_view> values) {
    return std::string(values.begin()[random_.below(std::ssize(values))]);
  }
  void set(const std::string& key, std::string value) { id_.settings.emplace_back(key, std::move(value)); }

  [[nodiscard]] std::size_t dims_of(std::size_t operand, const Shape& shape) const {
    return operand_shape(op_.operands[operand], shape, 0, "same").size();
  }
  [[nodiscard]] Shape shape_of(std::size_t operand) const {
    return operand_shape(op_.operands[operand], shape_, dim_, other_);
  }

  void draw_shape(const Wish& wish) {
    std::string sizes = wish.sizes.empty() ? pick({"even", "even", "uneven"}) : wish.sizes;
    if (twist_ == Twist::empty) sizes = "empty";
    if (twist_ == Twist::strided) sizes = "even";
    if (sizes == "even") {
      shape_ = world_ == 3       ? Shape{3, 6, 3}
               : mesh_dims_ == 2 ? Shape{4, 8, 4}
               : is_free()       ? Shape{4, 6, 2}
                                 : Shape{2, 4, 6};
    } else {
      shape_ = sizes == "empty" ? Shape{1, 3, 4} : world_ == 3 ? Shape{5, 7, 5} : Shape{3, 5, 3};
    }
    if (!is_free()) return;
    const auto drawn = static_cast<std::size_t>(std::stoi(pick({"1", "2", "2", "2", "3", "3"})));
    shape_.resize(is_directed_ ? usual_dims() : std::max(drawn, op_.least_dims()));
    if (twist_ == Twist::scalar && op_.least_dims() == 0) shape_.clear();
  }

  void draw_options(const Wish& wish) {
    set("shape", spell_shape(shape_));
    dim_ = 0;
    other_ = "same";
    if (op_.says("DIM")) {
      const auto dims = static_cast<int>(is_free() ? shape_.size() : usual_dims());
      dim_ = wish.dim.value_or(random_.below(dims)) - (random_.one_in(2) ? dims : 0);
      set("dim", std::to_string(dim_));
    }
    if (op_.says("KEEP")) set("keepdim", pick({"0", "1"}));
    if (op_.says("?=")) set("keywords", pick({"0", "1"}));
    if (op_.broadcasts() && !is_directed_) set("other", other_ = another_other());
    if (form_ == "out" && !is_directed_) set("out", pick({"same", "same", "R", "S0", "S-1", "Psum"}));
  }

  std::string another_other() {
    const std::string other =
        pick({"same", "same", "row", "column", "slab", "larger", "scalar", "plain", "number"});
    const bool is_ruled_out =
        (other == "number" && !op_.is('n')) || (other == "larger" && (form_ == "inplace" || op_.is('m')));
    return is_ruled_out ? "same" : other;
  }

  [[nodiscard]] bool may_be_partial(std::size_t operand) const {
    return op_.operands[operand].may_be_partial() && !op_.is('s');
  }

  std::string any_placement(std::size_t operand) {
    const std::int64_t dims = std::ssize(shape_of(operand));
    const std::int64_t choice = random_.below(2 * dims + 3);
    if (choice < 2 * dims) return fmt::format("S{}", choice / 2);
    return choice > 2 * dims && may_be_partial(operand) ? partial_ : "R";
  }

  // The placement that lines this operand up with the first, or R.
  [[nodiscard]] std::string aligned(std::size_t operand, const std::string& first) const {
    if (!first.starts_with('S'))
      return may_be_partial(operand) && shape_of(operand) == shape_of(0) ? first : "R";
    const std::string& own = op_.operands[operand].shape;
    const std::string& firsts = op_.operands[0].shape;
    const auto dim = static_cast<std::size_t>(first[first.starts_with("SS") ? 2 : 1] - '0');
    if (is_free()) return shape_of(operand).size() == shape_of(0).size() && own != "l" ? first : "R";
    const std::size_t place = std::isdigit(firsts.at(dim)) != 0 ? std::string::npos : own.find(firsts[dim]);
    return place == std::string::npos ? "R" : fmt::format("S{}", place);
  }

  void draw_placements(std::size_t operand, const std::string& wished) {
    if (operand == 1 && (other_ == "plain" || other_ == "number")) return;
    if (operand == 0)
      partial_ = twist_ == Twist::partial ? pick({"Pavg", "Pmax", "Pmin", "Pavg", "Pmax", "Pprod"}) : "Psum";
    const bool follows =
        operand > 0 && (is_directed_ || !random_.one_in(form_ == "inplace" || op_.is('m') ? 4 : 2));
    Strings own;
    for (std::size_t i = 0; i < mesh_dims_; ++i)
      own.push_back(follows ? aligned(operand, first_[i]) : any_placement(operand));
    if (operand == 0) {
      const Shape shape = shape_of(0);
      if (twist_ == Twist::partial && may_be_partial(0)) own[random_.below(std::ssize(own))] = partial_;
      if (twist_ == Twist::empty && !shape.empty()) own[0] = "S0";
      if (twist_ == Twist::strided && world_ == 4 && !shape.empty() && shape[0] % 4 == 0)
        own = {"SS0x2", "S0"};
      if (is_directed_)
        own[0] = (wished.starts_with('P') ? may_be_partial(0) : !shape.empty()) ? wished : "R";
      first_ = own;
    }
    set(kOperandNames[operand], join(own, ","));
  }

  void draw_twist(const Wish& wish) {
    if (twist_ == Twist::layout && !op_.is('d')) set("layout", "transposed");
    if (twist_ == Twist::inference) set("inference", "1");
    if (twist_ == Twist::dtype && (op_.is('x') || op_.is('w')) &&
        std::has_single_bit(static_cast<unsigned>(world_))) {
      std::int64_t most = 0;
      for (std::size_t i = 0; i < op_.operands.size(); ++i) most = std::max(most, element_count(shape_of(i)));
      set("dtype", most >= 64 ? "i64" : op_.is('x') ? pick({"f32", "bf16", "i64"}) : pick({"f32", "i64"}));
    }
    if (twist_ != Twist::before) return;
    const std::string key =
        wish.before.empty() ? pick({"variant", "dim", "keepdim", "other", "a", "shape"}) : wish.before;
    if (const std::string value = another_value(key); !value.empty())
      set("before", fmt::format("{}:{}", key, value));
  }

  // For the call that is made first. Empty if there is none.
  std::string another_value(const std::string& key) {
    const std::int64_t dims = std::ssize(shape_of(0));
    if (key == "keepdim" && op_.says("KEEP")) return *id_.find(key) == "1" ? "0" : "1";
    if (key == "dim" && op_.says("DIM") && dims > 1) return std::to_string((dim_ + dims + 1) % dims);
    if (key == "other" && (other_ == "number" || other_ == "plain")) return "scalar";
    if (key == "a" && dims > 0) return join(Strings(mesh_dims_, first_[0] == "R" ? "S0" : "R"), ",");
    if (key == "shape" && !shape_.empty()) {
      Shape larger = shape_;
      larger[0] += 2 * world_;
      return spell_shape(larger);
    }
    return key == "variant" ? sibling() : "";
  }

  // Another variant that takes the same settings.
  std::string sibling() {
    const auto is_alike = [&](const Operator* other) {
      const auto takes = [&](const char* word) { return other->says(word) || !op_.says(word); };
      const auto same_kind = [](const OperandKind& a, const OperandKind& b) {
        const auto spelled = [](const std::string& shape) { return shape == "<" ? "*" : shape; };
        return spelled(a.shape) == spelled(b.shape) && a.may_be_partial() == b.may_be_partial();
      };
      return other != &op_ && std::ranges::equal(other->operands, op_.operands, same_kind) && takes("DIM") &&
             takes("KEEP") &&
             (other->says("?=") || id_.find("keywords") == nullptr || *id_.find("keywords") == "0") &&
             other->is('g') >= op_.is('g') && other->is('n') >= op_.is('n') &&
             other->is('m') == op_.is('m') && other->least_dims() <= shape_.size() &&
             contains(other->forms(), form_);
    };
    std::vector<const Operator*> alike;
    std::ranges::copy_if(variants_of(op_.name), std::back_inserter(alike), is_alike);
    return alike.empty() ? "" : alike[random_.below(std::ssize(alike))]->variant;
  }

  const Operator& op_;
  std::string form_;
  int world_;
  std::size_t mesh_dims_;
  Random random_;
  std::unordered_set<std::uint64_t> seen_;
  bool is_trying_ = false;

  // Of the case that is being drawn.
  CaseId id_;
  Twist twist_ = Twist::none;
  bool is_directed_ = false;
  Shape shape_;
  int dim_ = 0;
  std::string other_;
  std::string partial_;
  Strings first_;
};

// Hundreds of these share one rule, and differ only in what they do to a Partial.
bool shares_its_rule(const Operator& op) {
  return !op.is('c') && (op.family == "elementwise" || op.family == "foreach");
}

// Each placement of the first operand, with even, uneven and empty shards apart.
std::vector<Wish> crossing(const Operator& op, const std::string& form, std::size_t dims) {
  std::vector<Wish> wishes = {{"S0", "even"}};
  if (op.is('v')) wishes.push_back({.a = "S0", .sizes = "even", .twist = Twist::inference});
  if (form != "out") wishes.push_back({"Psum", "even"});
  if (shares_its_rule(op) || form == "out") return wishes;
  wishes.insert(wishes.end(), {{"R", "even"}, {"S0", "uneven", 0}, {"S0", "empty", 0}});
  for (std::size_t dim = 1; dim < dims; ++dim) wishes.push_back({fmt::format("S{}", dim), "even", dim});
  if (op.says("DIM")) {
    wishes[0].dim = 0;
    wishes.insert(wishes.end(), {{"S0", "even", dims - 1}, {fmt::format("S{}", dims - 1), "uneven", 0}});
  }
  if (form != "functional") return wishes;
  if (variants_of(op.name).size() > 1 && op.is('c'))
    wishes.push_back({"S0", "even", dims - 1, Twist::before, "variant"});
  if (op.says("DIM")) wishes.push_back({"S0", "even", 0, Twist::before, "dim"});
  return wishes;
}

// How many samples a line gets, in hundredths.
int share_of(const Operator& op, const std::string& form, const Listing& listing) {
  const bool is_smoke = listing.part == Listing::Part::smoke;
  const int by_kind = op.is('c') ? 100 : shares_its_rule(op) ? 4 : 20;
  const int by_form = form == "functional" ? 3 : 1;
  const int by_world = listing.world == 2 ? 200 : listing.world == 4 ? 50 : listing.world < 4 ? 15 : 1;
  const int by_part = is_smoke || listing.part == Listing::Part::seeded ? 1
                      : listing.part == Listing::Part::full             ? 100
                                                                        : 12;
  return is_smoke && listing.world > 4 ? 0 : by_kind * by_form * by_world * by_part / 100;
}

}  // namespace
}  // namespace operator_cases

void list_operator_cases(const Listing& listing, const std::function<void(const CaseId&)>& visit) {
  using namespace operator_cases;
  if (listing.world > 8) return;
  const bool is_smoke = listing.part == Listing::Part::smoke;
  const std::string stream = fmt::format("{}/{}", static_cast<int>(listing.part), listing.seed);
  std::vector<CaseId> compiled;  // they come last, so that few ranks have to start the compiler
  for (const Operator& op : operators()) {
    for (const std::string& form : op.forms()) {
      Drawer drawer(op, form, listing.world, stream);
      Random chance(
          stable_hash(fmt::format("{}/{}/{}/{}/{}", stream, listing.world, op.name, op.variant, form)));
      if (is_smoke && listing.world == 2) {
        for (const Wish& wish : crossing(op, form, drawer.usual_dims())) visit(drawer.draw(wish));
      }
      for (std::int64_t left = share_of(op, form, listing) - chance.below(100); left > 0; left -= 100)
        visit(drawer.sample());
      if (op.is('r') || form == "out" || !op.is('c') || listing.world > 4) continue;
      if (is_smoke && listing.world == 2 && form == "functional" && (op.family == "view" || chance.one_in(6)))
        compiled.push_back(drawer.sample("aot_eager"));
      if (listing.part != Listing::Part::nightly || !chance.one_in(listing.world == 2 ? 1 : 8)) continue;
      compiled.push_back(drawer.sample("aot_eager"));
      if (chance.one_in(3)) compiled.push_back(drawer.sample("inductor"));
    }
  }
  for (const CaseId& id : compiled) visit(id);
}

}  // namespace rankdiff
