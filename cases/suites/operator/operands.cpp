#include "cases/suites/operator/operands.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <numeric>
#include <set>

#include "cases/core/notation.h"
#include "cases/suites/dtensor/keys.h"

namespace rankdiff {
namespace {

// Incoming gradients are windows on these. The count is prime, so that they do not line up with shapes.
constexpr std::int64_t kIncomingNumbers = 7;

// 1 to count, in any order.
std::vector<double> shuffled_counts(std::int64_t count, Random& random) {
  std::vector<double> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 1);
  for (std::int64_t i = count - 1; i > 0; --i) std::swap(numbers[i], numbers[random.below(i + 1)]);
  return numbers;
}

// Each line along the dimension counts up from a start of its own, and wraps round.
void fill_with_rotations(std::vector<double>& numbers, const Operand& operand, Random& random) {
  const int dim = operand.shape.size() == 1 ? 0 : positive_dim(operand.dim, operand.shape.size());
  const std::int64_t stride = row_major_strides(operand.shape).at(dim);
  const std::int64_t extent = operand.shape[dim];
  for (std::int64_t i = 0; i < std::ssize(numbers); ++i) {
    numbers[i] = i / stride % extent == 0 ? static_cast<double>(random.below(extent))
                                          : std::fmod(numbers[i - stride] + 1, extent);
  }
}

// A diagonal that outweighs the rest makes a matrix regular, and either triangle that of a positive definite
// one. It is not symmetric, so that a transposition or the wrong triangle shows.
void make_regular(std::vector<double>& numbers, std::int64_t size) {
  for (std::int64_t i = 0; i < std::ssize(numbers); ++i) {
    const std::int64_t row = i / size % size;
    if (row == i % size) numbers[i] += static_cast<double>(size + row);
  }
}

// The first and the last index are those that options name, and a repeated one tells adding from writing.
void put_in_notable_indices(std::vector<double>& numbers, std::int64_t bound, Random& random) {
  const std::vector<double> places = shuffled_counts(std::ssize(numbers), random);
  const auto at = [&](std::size_t i) -> double& { return numbers[static_cast<std::size_t>(places[i]) - 1]; };
  if (numbers.size() < 2) return;
  at(0) = 0;
  at(1) = static_cast<double>(bound - 1);
  if (numbers.size() > 3) at(2) = at(random.below(2));
}

std::vector<double> operand_numbers(const Operand& operand, Random& random) {
  const std::string& values = operand.values;
  std::vector<double> numbers = shuffled_counts(element_count(operand.shape), random);
  const auto above_all = static_cast<double>(std::bit_ceil(numbers.size() + 1));
  const double unit =
      is_integral(operand.dtype) ? 1 : (values == "unit" || values == "regular" ? 1 : 4) / above_all;
  const auto below = [&](std::int64_t count) { return static_cast<double>(random.below(count)); };
  for (double& number : numbers) {
    number *= unit;
    if (values == "big") number += 1;
    if (values == "few") number = below(3);
    if (values == "mask") number = below(2);
    if (values == "int") number = 1 + below(7);
    if (values.starts_with('<')) number = below(operand.bound);
    if ((values.empty() || values == "odd" || values == "sorted") && random.one_in(2)) number = -number;
    if (values == "odd" && random.one_in(6)) number *= random.one_in(2) ? NAN : INFINITY;
  }
  if (values.starts_with('<')) put_in_notable_indices(numbers, operand.bound, random);
  for (std::size_t i = 0; values.ends_with('-') && i < numbers.size(); i += 2)
    numbers[i] -= static_cast<double>(operand.bound);
  if (values == "sorted") std::ranges::sort(numbers);
  if (values == "once") fill_with_rotations(numbers, operand, random);
  if (values == "regular") make_regular(numbers, operand.shape.back());
  return numbers;
}

Bits as_element(DType dtype, double number) {
  return is_integral(dtype) ? from_integer(dtype, static_cast<std::int64_t>(number)) : encode(dtype, number);
}

// One term makes up for the others. Which one it is changes from element to element.
std::vector<double> terms_for(double value, ReduceOp op, int count, Random& random) {
  std::vector<double> terms;
  double last = op == ReduceOp::avg ? value * count : value;
  while (std::ssize(terms) + 1 < count) {
    const auto step = static_cast<double>(1 + random.below(3));
    const double sign = random.one_in(2) ? 1 : -1;
    terms.push_back(op == ReduceOp::max    ? value - step
                    : op == ReduceOp::min  ? value + step
                    : op == ReduceOp::prod ? 2 * sign
                                           : step * sign);
    if (op == ReduceOp::prod) last /= terms.back();
    if (is_linear(op)) last -= terms.back();
  }
  terms.insert(terms.begin() + random.below(count), last);
  return terms;
}

}  // namespace

Tensor draw_operand(const Operand& operand, Random& random) {
  Tensor tensor{operand.dtype, operand.shape, {}};
  for (const double number : operand_numbers(operand, random))
    tensor.elements.push_back(as_element(operand.dtype, number));
  return tensor;
}

std::vector<Tensor> draw_terms(const Tensor& value, ReduceOp op, int count, Random& random) {
  std::vector<Tensor> terms(count, value);
  for (std::size_t i = 0; i < value.elements.size() && count > 1; ++i) {
    const std::vector<double> numbers =
        terms_for(number_in(value.dtype, value.elements[i]), op, count, random);
    for (int term = 0; term < count; ++term) terms[term].elements[i] = as_element(value.dtype, numbers[term]);
  }
  return terms;
}

std::vector<Tensor> feed_operands(Plan& plan, const Case& c, const std::string& name,
                                  const std::vector<Operand>& operands) {
  const Mesh mesh = mesh_of(c);
  std::vector<Tensor> wholes;
  std::vector<Argument::Table> wrappings;
  for (const Operand& operand : operands) {
    // They depend on little but the seed, so that a case keeps its values while it is shrunk.
    const std::string buffer = fmt::format("{}[{}]", name, wholes.size());
    Random random(stable_hash(fmt::format("{}/{}", buffer, c["seed"])));
    wholes.push_back(operand.values == "same" ? wholes.at(0) : draw_operand(operand, random));
    const bool is_plain = operand.placements.empty();
    const Placements placements = is_plain ? Placements(mesh.shape.size()) : operand.placements;
    const ReduceOp op = has_partial(placements) ? partial_ops(placements)[0] : ReduceOp::sum;
    const DistTensor held =
        from_terms(draw_terms(wholes.back(), op, term_count(mesh, placements), random), mesh, placements);
    for (int rank = 0; rank < c.world(); ++rank)
      plan.buffers[rank].push_back({buffer, lay_out(held.locals[rank], operand.layout, rank), true});
    wrappings.push_back(
        {{"placements", is_plain ? "" : spell(placements)},
         {"shape", operand.shape},
         {"stride", operand.layout == Layout::transposed ? column_major_strides(operand.shape)
                                                         : row_major_strides(operand.shape)}});
  }
  plan.arguments[name] = wrappings;
  return wholes;
}

Plan plan_against_twin(const Case& c, const std::vector<Operand>& operands, TwinCheck check) {
  Plan plan{std::vector<std::vector<Buffer>>(c.world())};
  const std::vector<Tensor> wholes = feed_operands(plan, c, "parts", operands);
  Random random(stable_hash("incoming/" + c["seed"]));
  const Tensor numbers = draw_operand({{kIncomingNumbers}}, random);
  for (int rank = 0; rank < c.world(); ++rank) {
    for (std::size_t i = 0; i < wholes.size(); ++i)
      plan.buffers[rank].push_back(
          {fmt::format("whole[{}]", i), lay_out(wholes[i], operands[i].layout, rank), true});
    plan.buffers[rank].push_back({"numbers", lay_out(numbers, Layout::contiguous, rank)});
  }
  check.least_scale = std::max(check.least_scale, 1.0);
  check.of_calls = true;
  plan.checks.push_back({"observed", "O1", std::move(check)});
  plan.allowed_refusals.push_back({.reason = "O4: DTensor has no way to make this call", .declared = true});
  plan.steps = {Step::twin, Step::on_live_ranks};
  plan.slowness = c["compile"] == "inductor" ? 10
                  : c.gives("compile")       ? 3
                                             : 2;  // a rule can take seconds to choose
  return plan;
}

Strings simpler_placements(const std::string& value) {
  const Strings parts = split(value, ',');
  Strings simpler;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    for (const char* plainer : {"R", parts[i].starts_with('P') ? "Psum" : "S0"}) {
      Strings changed = parts;
      changed[i] = plainer;
      if (changed != parts) simpler.push_back(join(changed, ","));
    }
  }
  return simpler;
}

std::vector<Key> compile_and_backward_keys(const Strings& more_incoming) {
  Strings incoming = {"R", "same", "S0", "S-1", "Psum"};
  incoming.insert(incoming.end(), more_incoming.begin(), more_incoming.end());
  return {integer_key("order", 0, 0, 1), choice_key("incoming", std::move(incoming)),
          setup_key(choice_key("compile", {"none", "aot_eager", "inductor"})), flag_key("dynamic")};
}

void validate_compile_and_backward(const Case& c) {
  if (!c.flag("order")) require_default(c, "incoming", "order=0");
  if (!c.gives("compile")) require_default(c, "dynamic", "compile=none");
}

void validate_operand(const Case& c, const std::string& key, const Operand& operand) {
  const Placements& placements = operand.placements;
  const auto demand = [&](bool holds, std::string_view cause) {
    if (!holds) require(false, fmt::format("{}={} {}", key, c[key], cause));
  };
  demand(placements.size() == mesh_of(c).shape.size(), "needs one placement for each dimension of the mesh");
  demand(fits(placements, operand.shape.size()), "shards a dimension that the operand lacks");
  demand(element_count(operand.shape) <= kMostOperandElements, "would have more than 4096 elements");
  const std::vector<ReduceOp> ops = partial_ops(placements);
  for (const ReduceOp op : ops) {
    demand(op == ops[0], "mixes two Partial operations");
    demand(!is_bitwise(op), "has a bitwise Partial");
    demand(operand.dtype == DType::f64 || op == ReduceOp::sum || is_extremum(op), "is exact only in f64");
  }
}

Traits operand_traits(const Case& c, const std::vector<Operand>& operands) {
  const Mesh mesh = mesh_of(c);
  Traits traits = {{"mesh_dims", std::to_string(mesh.shape.size())}};
  const auto note = [&](const std::string& name, bool holds) {
    std::string& trait = traits[name];
    trait = holds || trait == "1" ? "1" : "0";
  };
  std::set<ReduceOp> reductions;
  for (const Operand& operand : operands) {
    for (const ReduceOp op : partial_ops(operand.placements)) reductions.insert(op);
  }
  note("mixed_partials", reductions.size() > 1);
  for (std::size_t i = 0; i < 5; ++i) {
    const Operand operand = i < operands.size() ? operands[i] : Operand{};
    const Placements& placements = operand.placements;
    const auto note_both = [&](const char* name, bool holds) {
      note(name, holds);
      note(fmt::format("{}_{}", name, static_cast<char>('a' + i)), holds);
    };
    note_both("sharded", std::ranges::any_of(placements, is_shard));
    note_both("partial", has_partial(placements));
    note("uneven", !placements.empty() && !shards_evenly(operand.shape, mesh, placements));
    note("empty", !placements.empty() && leaves_a_rank_empty(operand.shape, mesh, placements));
    note("nested", placements.size() > 1 && is_shard(placements[0]) && placements[0] == placements[1]);
    note("strided_shard", spell(placements).find("SS") != std::string::npos);
    for (const ReduceOp op : {ReduceOp::sum, ReduceOp::avg, ReduceOp::max, ReduceOp::min, ReduceOp::prod})
      note(fmt::format("partial_{}", name_of(op)), std::ranges::count(partial_ops(placements), op) > 0);
  }
  return traits;
}

}  // namespace rankdiff
