// The user's own cases. The builds say which there are, so no tier lists any.
#include <algorithm>
#include <cctype>

#include "cases/core/keys.h"
#include "cases/core/notation.h"
#include "cases/suites/user/plan.h"

namespace rankdiff {
namespace {

std::string checked_function_name(std::string_view text) {
  require(std::ranges::all_of(
              text, [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; }),
          "it must be the name of a function, in ASCII");
  return std::string(text);
}

}  // namespace

// U2. Each attempt has ranks to itself, since the user's code may leave anything behind.
Plan plan_of_own_case(const Case& c, const OwnCase& own) {
  Plan plan{.buffers = std::vector<std::vector<Buffer>>(c.world()),
            .checks = {{std::string(kReturnedByUser), "U1", UserCheck{}}},
            .steps = {Step::on_new_ranks, Step::in_new_interpreter, Step::in_new_interpreter},
            .timeout = own.timeout,
            .keeps_logs = true};
  if (own.kind == OwnCase::Kind::function) return plan;
  plan.steps = {own.kind == OwnCase::Kind::parity ? Step::beside_whole_model : Step::on_new_ranks};
  plan.slowness = 10;
  return plan;
}

Suite user_suite() {
  return {.name = kUserSuite,
          .keys = {mesh_key(), with_role(Role::subject, {"name", checked_function_name,
                                                         [](const Case&) { return "case"; }})},
          .plan = [](const Case& c, const Conventions&) { return plan_of_own_case(c, {}); }};
}

}  // namespace rankdiff
