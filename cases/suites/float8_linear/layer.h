// The parts of the `float8_linear` suite. `shape` is tokens x input features x output features.
#pragma once

#include "cases/core/keys.h"
#include "reference/float8/float8_linear.h"

namespace rankdiff {

// The six casts, by torchao's names, two to a gemm: those of the output, of grad_input and of grad_weight.
const Strings& cast_slots();

// The slots that the id turns off, with their partners unless paired=0.
Strings disabled_slots(const Case& c);

// Nothing if a gemm has one cast on and one off.
std::optional<Float8Linear> layer_of(const Case& c);

inline DType compute_type(const Case& c) { return c.stated_dtype("autocast").value_or(c.dtype()); }

// Whether the case also runs nn.Linear, which must then give the same bits.
bool has_plain_twin(const Case& c);

// I7. Under fully_shard each rank has a batch of its own, and all have the same parameters.
std::vector<LinearTensors> draw_batches(const Case& c);

Plan plan_float8_linear(const Case& c, const Conventions& conventions, const Float8Steps& steps);
Space float8_linear_space(const std::vector<int>& worlds);
void list_float8_linear(const Listing& listing, const std::function<void(const CaseId&)>& visit);

}  // namespace rankdiff
