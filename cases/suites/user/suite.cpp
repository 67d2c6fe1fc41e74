// The user's own cases. The builds say which there are, so no tier lists any.
#include <algorithm>
#include <cctype>

#include "cases/core/keys.h"
#include "cases/core/notation.h"

namespace rankdiff {
namespace {

std::string checked_function_name(std::string_view text) {
  require(std::ranges::all_of(
              text, [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; }),
          "it must be the name of a function, in ASCII");
  return std::string(text);
}

}  // namespace

Suite user_suite() {
  return {.name = kUserSuite,
          .keys = {mesh_key(), with_role(Role::subject, {"name", checked_function_name,
                                                         [](const Case&) { return "case"; }})},
          .plan = [](const Case& c, const Conventions&) {
            Plan plan{std::vector<std::vector<Buffer>>(c.world()), {}, {{"returned", "U1", UserCheck{}}}};
            // U2. Each attempt has ranks to itself, since the user's code may leave anything behind.
            plan.steps = {Step::on_new_ranks, Step::in_new_interpreter, Step::in_new_interpreter};
            return plan;
          }};
}

}  // namespace rankdiff
