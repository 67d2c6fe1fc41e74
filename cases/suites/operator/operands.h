// The tensors that a call on DTensors is given, and how its results are held against the twin's (O1 to O3).
#pragma once

#include "cases/core/random.h"
#include "cases/core/suite.h"

namespace rankdiff {

inline constexpr std::int64_t kMostOperandElements = 4096;
inline constexpr std::int64_t kMostNarrowElements = 64;  // below which distinct numbers fit bf16

struct Operand {
  Shape shape;
  DType dtype = DType::f64;
  std::string values;      // as operators.txt names them
  std::int64_t bound = 0;  // of indices
  int dim = 0;             // along which indices come once
  Placements placements;   // empty for a plain tensor
  Layout layout = Layout::contiguous;
};

// O3: numbers of a few bits, so that a Partial's terms give them exactly.
Tensor draw_operand(const Operand& operand, Random& random);
std::vector<Tensor> draw_terms(const Tensor& value, ReduceOp op, int count, Random& random);

// Gives each rank its parts as the buffers NAME[0], NAME[1] and so on, and says in the argument NAME how to
// wrap them. Returns the whole tensors.
std::vector<Tensor> feed_operands(Plan& plan, const Case& c, const std::string& name,
                                  const std::vector<Operand>& operands);

// A plan with the operands, as `parts` and `whole`, and with the twin as its oracle.
Plan plan_against_twin(const Case& c, const std::vector<Operand>& operands, TwinCheck check);

// For `Key::simpler`: the placements with one of them made plainer.
Strings simpler_placements(const std::string& value);

// The keys `compile` and `dynamic`, `order` and `incoming`.
std::vector<Key> compile_and_backward_keys(const Strings& more_incoming = {});
void validate_compile_and_backward(const Case& c);

// Throws UsageError unless the key's placements suit the mesh and a tensor of this shape and type.
void validate_operand(const Case& c, const std::string& key, const Operand& operand);

// What the operands have among them. docs/cases.md lists the traits.
Traits operand_traits(const Case& c, const std::vector<Operand>& operands);

}  // namespace rankdiff
