#include "cases/suites/operator/crossings.h"

#include <fmt/core.h>

#include "cases/core/notation.h"

namespace rankdiff {
namespace {

CaseId id_of_line(const CallFrame& frame) {
  return {"operator",
          {{"op", frame.op->name},
           {"variant", frame.op->variant},
           {"form", std::string(frame.form)},
           {"mesh", frame.world == 4 ? "2x2" : "2"}}};
}

// Two of these can agree on one dimension of the mesh and differ on the other.
Strings placements_on_a_grid(std::size_t dims) {
  Strings all = {"S0,R", "R,S0", "S0,S1"};
  all.resize(dims == 0 ? 0 : dims == 1 ? 2 : 3);
  return all;
}

Strings placements_to_cross(const CallFrame& frame, const Shape& shape, std::size_t operand) {
  const Operator& op = *frame.op;
  const std::size_t dims = operand_shape(op.operands[operand], shape, 0, "same").size();
  if (frame.world == 4) return operand < 2 ? placements_on_a_grid(dims) : Strings();
  Strings all = {"R"};
  for (std::size_t dim = 0; dim < dims; ++dim) all.push_back(fmt::format("S{}", dim));
  if (!op.may_be_partial(operand)) return all;
  all.emplace_back("Psum");
  if (operand < 2 && frame.form == "functional") all.insert(all.end(), {"Pavg", "Pmax", "Pmin"});
  return all;
}

}  // namespace

std::vector<CaseId> compiled_placements() {
  std::vector<CaseId> ids;
  for (const auto& [own, nearest] :
       {std::pair{"S0", "a:S1"}, {"S1", "a:S0"}, {"R", "a:S0"}, {"Psum", "a:Pavg"}}) {
    const CaseId id{"operator",
                    {{"op", "neg"}, {"mesh", "2"}, {"shape", "3x5"}, {"a", own}, {"compile", "aot_eager"}}};
    ids.push_back(id.with("shape", "4x4").with("before", nearest));
    ids.push_back(id.with("before", "shape:7x9"));
    ids.push_back(id.with("layout", "transposed").with("order", "1").with("incoming", "Psum"));
  }
  return ids;
}

std::vector<CaseId> numbers_after_tensors(const CallFrame& frame, Listing::Part part) {
  const Operator& op = *frame.op;
  const bool is_smoke = part == Listing::Part::smoke;
  if (!op.is('n') || !op.may_be_partial(0) || frame.form != "functional" || frame.world != 2) return {};
  if (is_smoke && !op.is('c')) return {};
  std::vector<CaseId> ids;
  for (const std::string& own : is_smoke ? Strings{"Psum"} : Strings{"Psum", "Pavg", "Pmax", "S0"})
    ids.push_back(id_of_line(frame).with("a", own).with("other", "number").with("before", "other:scalar"));
  return ids;
}

std::vector<CaseId> pairs_of_placements(const CallFrame& frame) {
  const Operator& op = *frame.op;
  const bool is_on_a_grid = frame.world == 4 && frame.form == "functional" && !op.is('f');
  if (frame.form == "out" || (frame.world != 2 && !is_on_a_grid)) return {};
  const Shape shape = op.takes_any_shape() && op.least_dims() < 3 ? Shape{4, 6} : Shape{4, 6, 4};
  const CaseId plainest = id_of_line(frame).with("shape", spell_shape(shape));
  std::vector<CaseId> ids(is_on_a_grid ? 0 : 1, plainest);
  if (!op.is('c') || op.is('y')) return ids;
  for (std::size_t second = 1; second < std::min<std::size_t>(op.operands.size(), 3); ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      for (const std::string& one : placements_to_cross(frame, shape, first)) {
        for (const std::string& other : placements_to_cross(frame, shape, second))
          ids.push_back(plainest.with(kOperandNames[first], one).with(kOperandNames[second], other));
      }
    }
  }
  return ids;
}

}  // namespace rankdiff
