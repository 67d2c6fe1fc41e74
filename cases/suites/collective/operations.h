// torch's public collectives, each described by a pattern of the reference and by how its buffers are packed.
#pragma once

#include <string_view>
#include <vector>

#include "cases/model/text.h"
#include "reference/collectives/collective.h"

namespace rankdiff {

enum class Form {
  in_place,        // one buffer, which is the input and the output
  lists,           // one buffer a piece
  tensors,         // the pieces are concatenated or stacked
  point_to_point,  // one buffer a piece, moved by sends and receives
  barrier,
};

struct Operation {
  std::string name;
  Pattern pattern;
  Form form;
  Strings entries;  // where the name exists; the first is the default
  bool coalesced = false;

  [[nodiscard]] bool reduces() const { return form != Form::barrier && rankdiff::reduces(pattern); }
  [[nodiscard]] bool takes_dim(std::string_view entry) const;
  [[nodiscard]] bool can_stack(std::string_view entry) const;
  [[nodiscard]] bool can_be_uneven(std::string_view entry) const;
  [[nodiscard]] bool takes_splits() const { return pattern == Pattern::all_to_all && form == Form::tensors; }
  [[nodiscard]] bool names_peers() const { return has_root(pattern) || form == Form::point_to_point; }
  [[nodiscard]] bool has_output_buffers(std::string_view entry) const;

  // Whether the call has the argument that this kind of near-valid input spoils.
  [[nodiscard]] bool can_be_invalid(std::string_view kind, std::string_view entry) const;
};

const std::vector<Operation>& operations();
Strings operation_names();
const Operation& operation_named(std::string_view name);

inline Strings entry_names() { return {"function", "method", "functional", "nn"}; }
inline Strings invalid_kinds() { return {"size", "count", "root", "indivisible", "splits", "dim"}; }

// The functional and nn entries return their results; the others write into buffers.
constexpr bool returns_results(std::string_view entry) { return entry == "functional" || entry == "nn"; }

}  // namespace rankdiff
