// The kinds of key, and the keys that every suite has.
#pragma once

#include <initializer_list>

#include "cases/core/inputs.h"
#include "cases/core/suite.h"

namespace rankdiff {

// The first choice is the default. Shrinking tries the choices before the one that fails.
Key choice_key(std::string name, Strings choices);
Key flag_key(std::string name);
Key integer_key(std::string name, int fallback, int least, int most);
Key size_key(std::string name, int fallback, int least, int most);
Key subject_key(std::string name, Strings choices);
Key seed_key();
Key world_key(int fallback, int most);
Key mesh_key();
Key shape_key(std::string fallback);
Key dtype_key(std::string name, std::string fallback);
Key dtype_choice_key(std::string name, Strings choices);

// The same key with one field changed. A subject, ranks, a shape and an operand are always printed.
Key with_role(Role role, Key key);
Key always_printed(Key key);
Key setup_key(Key key);

// The same key, with "none" as its default and as one more value.
Key optional_key(Key key);

std::vector<Key> joined(std::initializer_list<std::vector<Key>> groups);

std::vector<Key> layout_keys();    // layout, layout_on, layout_ranks
std::vector<Key> autograd_keys();  // order, chain
std::vector<Key> value_keys();     // values, seed

// Which of a call's buffers `layout_on` can single out.
enum class Side { input, output, grad };

Layout layout_of(const Case& c);
// `position` counts among the `count` ranks that take part.
Layout layout_of(const Case& c, Side side, int position, int count);
int order_of(const Case& c);
bool is_squared(const Case& c);

// Products must stay exact, so a non-linear chain always gets small values.
Values values_of(const Case& c);
Inputs inputs_of(const Case& c);

// For shrinking: the case with other inputs, of the harshest kind and of its own; and with inputs that are
// easy to read and short to write down. The ids need not be valid.
std::vector<CaseId> ids_with_other_values(const Case& c);
CaseId id_with_plain_values(const Case& c);
bool has_small_values(const Case& c);

void validate_autograd(const Case& c);

// Throws UsageError if the plan would not fit in memory. Each rank's part of it has this many tensors of the
// case's shape, for the forward and for each backward.
void require_fits_in_memory(const Case& c, int tensors);

// Throws UsageError if the key has another value than its default. `call` is as in "op=barrier".
void require_default(const Case& c, const char* key, const std::string& call);

}  // namespace rankdiff
