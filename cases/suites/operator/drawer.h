// Draws valid ids for one line of the table in one form.
#pragma once

#include <optional>
#include <unordered_set>

#include "cases/suites/operator/call.h"

namespace rankdiff {

// What a case has beside plain shards and a Psum. Each could hide the others, so a case has one.
enum class Twist { none, partial, empty, scalar, dtype, layout, inference, before, strided, write };

// What is wanted of a case. Whatever it leaves open is drawn.
struct Wish {
  // The placements of the first operands, such as "S0" or "S0,S1". If there are any, the other operands line
  // up with them.
  Strings placements;
  std::string sizes;  // "even", "uneven" or "empty"
  std::optional<bool> backward;
  std::optional<std::size_t> dim;
  std::optional<bool> keepdim;
  Twist twist = Twist::none;
  std::string before;  // the key or the option that a first call changes
  std::string compile;
  bool dynamic = false;
  std::string incoming;
  std::optional<std::size_t> combination;  // of the options, counted with the first as the lowest digit
  std::string other;
  std::size_t dims = 0;  // of an operand that may have any shape
};

class CallDrawer {
 public:
  CallDrawer(const Operator& op, std::string form, int world, const std::string& stream);

  // Of an operand, where the wish names placements.
  [[nodiscard]] std::size_t usual_dims(std::size_t operand) const;
  [[nodiscard]] bool may_be_partial(std::size_t operand) const;

  CaseId draw(const Wish& wish);

  // Of a few cases drawn freely, the one with the most pairs of settings that are new.
  CaseId sample(const std::string& compile = "");

 private:
  CaseId candidate(const Wish& wish);
  std::string pick(const Strings& values);
  void set(const std::string& key, std::string value);
  [[nodiscard]] bool takes_any_shape() const;
  [[nodiscard]] Shape shape_of(std::size_t operand) const;
  void draw_shape(const Wish& wish);
  void draw_arguments(const Wish& wish);
  [[nodiscard]] std::string spell_options(const std::vector<std::size_t>& choices) const;
  std::string any_placement(std::size_t operand);
  [[nodiscard]] std::string lined_up(std::size_t operand, const std::string& first) const;
  void draw_first_placements(const Wish& wish);
  void draw_other_placements(std::size_t operand, const Wish& wish);
  void draw_twist(const Wish& wish);
  std::string change_before(const std::string& key);

  const Operator& op_;
  std::string form_;
  int world_;
  std::size_t mesh_dims_;
  Random random_;
  std::unordered_set<std::uint64_t> seen_pairs_;

  // Of the case that is being drawn.
  CaseId id_;
  Shape shape_;
  int dim_ = 0;
  std::string other_;
  std::vector<std::size_t> choices_;
  std::string partial_;
  Strings first_;
};

}  // namespace rankdiff
