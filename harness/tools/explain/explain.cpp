#include "harness/tools/explain/explain.h"

#include <fmt/core.h>

#include <set>

#include "cases/core/notation.h"
#include "cases/suites/dtensor/keys.h"
#include "harness/tools/explain/rules.h"

namespace rankdiff {

namespace {

constexpr std::size_t kMostElementsShown = 48;
constexpr std::int64_t kLargestDrawn = 16;

std::string values_of(const Tensor& tensor) {
  if (tensor.elements.empty()) return "empty, " + spell_shape(tensor.shape);
  const bool all = tensor.elements.size() <= kMostElementsShown;
  Strings items;
  for (std::size_t i = 0; i < (all ? tensor.elements.size() : 8); ++i)
    items.push_back(spell_element(tensor.dtype, tensor.elements[i]));
  return all ? spell_nested(items, tensor.shape)
             : fmt::format("[{}, ...], {} in all", join(items, ", "), spell_shape(tensor.shape));
}

std::string values_of(const Expected& expected) {
  return values_of(expected.alternatives.at(0)) +
         (expected.alternatives.size() > 1 ? ", or another legal result" : "");
}

// "[0:2, 0:1 3:4]"
std::string ranges_of(const Region& region) {
  Strings dims;
  for (const Indices& indices : region) {
    Strings runs;
    for (std::size_t start = 0, end = 1; start < indices.size(); start = end++) {
      while (end < indices.size() && indices[end] == indices[end - 1] + 1) ++end;
      runs.push_back(fmt::format("{}:{}", indices[start], indices[end - 1] + 1));
    }
    dims.push_back(runs.empty() ? "none" : join(runs, " "));
  }
  return "[" + join(dims, ", ") + "]";
}

// A grid with, for each element, the ranks that hold it.
std::string map_of(const Mesh& mesh, const Placements& placements, const Shape& shape) {
  if (shape.empty() || shape.size() > 2 || element_count(shape) == 0 ||
      std::ranges::max(shape) > kLargestDrawn || mesh.size() > kLargestDrawn)
    return "";
  std::vector<Indices> holders(element_count(shape));
  for (int rank = 0; rank < mesh.size(); ++rank) {
    for (const std::int64_t at :
         positions(region_of(shape, mesh, placements, rank), row_major_strides(shape)))
      holders[at].push_back(rank);
  }
  const char* joint = has_partial(placements) ? "+" : ",";
  std::size_t width = 0;
  for (const Indices& ranks : holders) width = std::max(width, spell_list(ranks, joint).size());
  std::string text;
  for (std::int64_t at = 0; at < std::ssize(holders); ++at) {
    if (at % shape.back() == 0) text += at == 0 ? "    held by  |" : "             |";
    text += fmt::format(" {:<{}} |{}", spell_list(holders[at], joint), width,
                        (at + 1) % shape.back() == 0 ? "\n" : "");
  }
  return text;
}

// One name, with a line for each rank.
struct Block {
  std::string name;
  std::string heading;
  std::string lines;
};

class Blocks {
 public:
  Block& operator[](const std::string& name) {
    const auto found = std::ranges::find(blocks_, name, &Block::name);
    return found != blocks_.end() ? *found : blocks_.emplace_back(Block{name});
  }

  void add(const std::string& name, int rank, const std::string& text) {
    (*this)[name].lines += fmt::format("    rank {:<3} {}\n", rank, text);
  }

  [[nodiscard]] std::string text() const {
    std::string all;
    for (const Block& block : blocks_)
      all += fmt::format("  {}   {}\n{}", block.name, block.heading, block.lines);
    return all.empty() ? "  no tensors\n" : all;
  }

 private:
  std::vector<Block> blocks_;
};

std::string before(const Case& c, const Plan& plan) {
  Blocks blocks;
  for (int rank = 0; rank < c.world(); ++rank) {
    for (const Buffer& buffer : plan.buffers[rank]) {
      const Tensor tensor = read(buffer.view).value_or(Tensor{});
      std::string text = !tensor.elements.empty() && tensor == poison(tensor.dtype, tensor.shape)
                             ? "unwritten, " + spell_shape(tensor.shape)
                             : values_of(tensor);
      if (buffer.view.strides != row_major_strides(tensor.shape))
        text += "   strides " + spell_list(buffer.view.strides, ", ");
      Block& block = blocks[buffer.name];
      block.heading = spell(tensor.dtype);
      if (!buffer.placements.empty()) {
        block.heading += fmt::format(" {} as {}", c["shape"], spell(buffer.placements));
        if (rank == 0) block.lines = map_of(mesh_of(c), buffer.placements, c.shape());
        text.insert(0, ranges_of(region_of(c.shape(), mesh_of(c), buffer.placements, rank)) + "  ");
      }
      blocks.add(buffer.name, rank, text);
    }
  }
  return blocks.text();
}

void add_logical(Blocks& blocks, const Check& check, const LogicalCheck& logical) {
  const Tensor& value = logical.value.alternatives.at(0);
  const bool open = std::ranges::count(logical.open, true) > 0;
  Block& block = blocks[check.name];
  block.heading =
      fmt::format("{} {} as {}{}, by {}", spell(value.dtype), spell_shape(value.shape),
                  spell(logical.placements), open ? " or as the framework chooses" : "", check.rule);
  block.lines = map_of(logical.mesh, logical.placements, value.shape) +
                fmt::format("    logical  {}\n", values_of(logical.value));
  for (int rank = 0; rank < logical.mesh.size(); ++rank) {
    const Region region = region_of(value.shape, logical.mesh, logical.placements, rank);
    blocks.add(check.name, rank,
               ranges_of(region) + (has_partial(logical.placements) ? "  a term of " : "  ") +
                   values_of(take(value, region)));
  }
}

std::string after(const Plan& plan) {
  if (!plan.must_refuse.empty()) return fmt::format("  The call must raise ({}).\n", plan.must_refuse);
  Blocks blocks;
  for (const Check& check : plan.checks) {
    if (const auto* local = std::get_if<LocalCheck>(&check.what)) {
      blocks[check.name].heading =
          fmt::format("{}, by {}", spell(local->value.alternatives.at(0).dtype), check.rule);
      blocks.add(check.name, local->rank, values_of(local->value));
    } else if (const auto* fact = std::get_if<FactCheck>(&check.what)) {
      blocks[check.name].heading = "by " + check.rule;
      blocks.add(check.name, fact->rank, fact->value);
    } else if (const auto* logical = std::get_if<LogicalCheck>(&check.what)) {
      add_logical(blocks, check, *logical);
    } else if (const auto* label = std::get_if<LabelCheck>(&check.what)) {
      const DistTensor& value = label->value;
      blocks[check.name].heading = fmt::format("{} {} as {}, by {}", spell(value.dtype()),
                                               spell_shape(value.shape), spell(value.placements), check.rule);
      blocks[check.name].lines = map_of(value.mesh, value.placements, value.shape);
      for (int rank = 0; rank < value.mesh.size(); ++rank)
        blocks.add(check.name, rank,
                   ranges_of(region_of(value.shape, value.mesh, value.placements, rank)) + "  " +
                       values_of(value.locals[rank]));
    } else if (const auto* twin = std::get_if<TwinCheck>(&check.what)) {
      blocks[check.name].heading = fmt::format(
          "what one process gets, {}, by {}", twin->by_bits ? "bit for bit" : "within the bound", check.rule);
    } else {
      blocks[check.name].heading += ", the same on every rank";
    }
  }
  std::string text = blocks.text();
  std::set<std::string> reasons;
  for (const AllowedRefusal& allowed : plan.allowed_refusals) {
    if (reasons.insert(allowed.reason).second)
      text +=
          fmt::format("  The call may raise instead{} ({}).\n",
                      allowed.after.empty() ? "" : ", once it has given " + allowed.after, allowed.reason);
  }
  return text;
}

}  // namespace

std::string explanation(const Case& c, const Plan& plan, const std::string& call) {
  return fmt::format("{}\n\nThe call, on {}\n{}\nBefore\n{}\nAfter\n{}\nRules\n{}", c.id(),
                     counted(c.world(), "rank"), indented(call, 2), before(c, plan), after(plan),
                     rules_behind(c, plan));
}

}  // namespace rankdiff
