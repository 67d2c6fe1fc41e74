// The frozen table of calls, operators.txt.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cases/model/text.h"

namespace rankdiff {

inline constexpr std::string_view kPlainVariant = "plain";

// As the head of operators.txt explains them.
struct OperandKind {
  std::string shape;
  std::string values;
  bool takes_gradient = true;

  // Whether it has the case's type. If not, it holds integers or truth values.
  [[nodiscard]] bool is_numeric() const;
  [[nodiscard]] bool may_be_partial() const { return is_numeric() && values != "odd"; }
};

// An argument that takes one of several values.
struct Option {
  std::string name;
  Strings labels;  // as ids spell them, the default first
  Strings values;
};

struct Operator {
  std::string name;
  std::string variant;
  std::string family;
  std::vector<OperandKind> operands;
  std::string flags;
  std::string call;  // with {NAME} for the value of each option
  std::vector<Option> options;
  std::string needed_rule;  // the name of an aten operator, if the call is not made without its rule

  [[nodiscard]] bool is(char flag) const { return flags.find(flag) != std::string::npos; }
  [[nodiscard]] bool says(std::string_view word) const { return call.find(word) != std::string::npos; }
  [[nodiscard]] bool broadcasts() const { return operands.size() > 1 && operands[1].shape == "~"; }
  [[nodiscard]] bool takes_any_shape() const {
    return operands[0].shape.find_first_of("*<") != std::string::npos;
  }
  [[nodiscard]] bool has_exact_types() const { return is('x') || is('w'); }
  [[nodiscard]] bool has_narrow_types() const { return has_exact_types() || is('c'); }
  [[nodiscard]] bool may_be_partial(std::size_t i) const { return operands[i].may_be_partial() && !is('s'); }
  [[nodiscard]] bool is_default_variant() const;
  [[nodiscard]] std::size_t least_dims() const;
  [[nodiscard]] Strings forms() const;
};

const std::vector<Operator>& operators();

// The variants of one name, the default first: the plain one, or else the first line. Empty for a name that
// the table lacks.
const std::vector<const Operator*>& variants_of(std::string_view name);

// The lines of a table of this kind, each split into its trimmed columns.
std::vector<Strings> rows_of_table(const std::string& file);

}  // namespace rankdiff
