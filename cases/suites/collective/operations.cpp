#include "cases/suites/collective/operations.h"

#include <algorithm>
#include <stdexcept>

namespace rankdiff {

const std::vector<Operation>& operations() {
  static const std::vector<Operation> table = [] {
    const Strings everywhere = entry_names();
    const Strings not_functional = {"function", "method", "nn"};
    const Strings not_nn = {"function", "method", "functional"};
    const Strings c10d = {"function", "method"};
    const Strings not_function = {"functional", "method"};
    return std::vector<Operation>{
        {"all_reduce", Pattern::all_reduce, Form::in_place, everywhere},
        {"broadcast", Pattern::broadcast, Form::in_place, everywhere},
        {"reduce", Pattern::reduce, Form::in_place, everywhere},
        {"gather", Pattern::gather, Form::lists, everywhere},
        {"scatter", Pattern::scatter, Form::lists, everywhere},
        {"all_gather", Pattern::all_gather, Form::lists, not_functional},
        {"all_gather_into_tensor", Pattern::all_gather, Form::tensors, c10d},
        {"all_gather_tensor", Pattern::all_gather, Form::tensors, {"functional"}},
        {"all_gather_single", Pattern::all_gather, Form::tensors, not_nn},
        {"reduce_scatter", Pattern::reduce_scatter, Form::lists, not_functional},
        {"reduce_scatter_tensor", Pattern::reduce_scatter, Form::tensors, not_nn},
        {"reduce_scatter_single", Pattern::reduce_scatter, Form::tensors, not_nn},
        {"all_to_all", Pattern::all_to_all, Form::lists, not_functional},
        {"all_to_all_single", Pattern::all_to_all, Form::tensors, everywhere},
        {"send", Pattern::scatter, Form::point_to_point, c10d},
        {"isend", Pattern::permute, Form::point_to_point, {"function"}},
        {"batch_isend_irecv", Pattern::permute, Form::point_to_point, {"function"}},
        {"permute_tensor", Pattern::permute, Form::tensors, {"functional"}},
        {"all_reduce_coalesced", Pattern::all_reduce, Form::in_place, not_nn, true},
        {"all_gather_coalesced", Pattern::all_gather, Form::lists, c10d, true},
        {"all_gather_into_tensor_coalesced", Pattern::all_gather, Form::tensors, not_function, true},
        {"all_gather_single_coalesced", Pattern::all_gather, Form::tensors, not_function, true},
        {"reduce_scatter_tensor_coalesced", Pattern::reduce_scatter, Form::tensors, not_function, true},
        {"reduce_scatter_single_coalesced", Pattern::reduce_scatter, Form::tensors, not_function, true},
        {"barrier", Pattern::all_reduce, Form::barrier, c10d},
    };
  }();
  return table;
}

Strings operation_names() {
  Strings names;
  for (const Operation& operation : operations()) names.push_back(operation.name);
  return names;
}

const Operation& operation_named(std::string_view name) {
  const auto found = std::ranges::find(operations(), name, &Operation::name);
  if (found == operations().end()) throw std::logic_error("unknown operation");
  return *found;
}

bool Operation::takes_dim(std::string_view entry) const {
  return entry == "functional" &&
         (pattern == Pattern::reduce_scatter || (pattern == Pattern::all_gather && !coalesced));
}

bool Operation::can_stack(std::string_view entry) const {
  return form == Form::tensors && !returns_results(entry) && !takes_splits();
}

bool Operation::can_be_uneven(std::string_view entry) const {
  if (pattern == Pattern::all_to_all) return true;
  return form == Form::lists && !has_root(pattern) && !coalesced && has_output_buffers(entry);
}

bool Operation::has_output_buffers(std::string_view entry) const {
  if (entry == "nn") return pattern == Pattern::reduce_scatter || pattern == Pattern::all_to_all;
  return entry != "functional" && form != Form::in_place && form != Form::barrier;
}

bool Operation::can_be_invalid(std::string_view kind, std::string_view entry) const {
  const bool buffers = !returns_results(entry);
  if (kind == "size") return buffers && (form == Form::lists || form == Form::tensors);
  if (kind == "count") return buffers && form == Form::lists && !coalesced;
  if (kind == "root") return has_root(pattern) && form != Form::point_to_point;
  if (kind == "indivisible")
    return takes_splits() || (takes_dim(entry) && pattern == Pattern::reduce_scatter);
  if (kind == "splits") return takes_splits();
  return kind == "dim" && takes_dim(entry);
}

}  // namespace rankdiff
