// What an id of the `operator` suite makes of its line in the table.
#pragma once

#include "cases/suites/operator/operands.h"
#include "cases/suites/operator/table.h"

namespace rankdiff {

// The keys that hold the operands' placements.
inline const Strings kOperandNames = {"a", "b", "c", "d", "e"};

const Operator& operator_of(const Case& c);

// `dim` must name a dimension of `shape`, if the kind speaks of it.
Shape operand_shape(const OperandKind& kind, const Shape& shape, int dim, std::string_view other);

// Whether `b` has no placements of its own under this value of the key `other`.
bool is_no_dtensor(std::string_view other);

// One for each operand in the table. Where `b` is a number or `a`, it is a plain tensor that the call does
// not read.
std::vector<Operand> operands_of(const Case& c);

// For each option of the operator, the place of its value in its list.
std::vector<std::size_t> choices_of(const Case& c);

// A Python lambda of the operands, and of `out` in that form.
std::string source_of(const Case& c, std::string_view form);

// The case whose call the key `before` makes first. Throws UsageError if there is none.
Case case_before(const Case& c);

// The cases of the tiers.
std::optional<CaseId> draw_operator_case(int world, const Case* parent, Random& random);
void list_operator_cases(const Listing& listing, const std::function<void(const CaseId&)>& visit);

}  // namespace rankdiff
