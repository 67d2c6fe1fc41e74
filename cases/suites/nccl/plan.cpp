// Turns an `nccl` case into tables.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cases/core/backend.h"
#include "cases/core/inputs.h"
#include "cases/suites/collective/collective.h"
#include "cases/suites/nccl/transfer.h"
#include "reference/numbers/arithmetic.h"
#include "reference/numbers/patterns.h"

namespace rankdiff {
namespace {

Shape table_shape(DType dtype) { return {kTableBytes / format_of(dtype).bytes}; }

// The device compares with one result, so a term that K1 or K2 may round is left out.
void keep_exact(Tensor& term, ReduceOp op, int world) {
  for (Bits& element : term.elements) {
    const bool saturates = is_fp8(term.dtype) && std::isinf(decode(term.dtype, element));
    const bool rounds = op == ReduceOp::avg && is_floating(term.dtype) &&
                        share_of_average(term.dtype, element, world) != divide(term.dtype, element, world);
    if (saturates || rounds) element = 0;
  }
}

// The pieces as the reduction sees them, which is after any premultiplication.
Pieces draw_terms(const Case& c, const Collective& collective, Inputs& inputs) {
  Pieces pieces(c.world());
  Recipe recipe{.dtype = c.dtype(), .shape = table_shape(c.dtype())};
  if (reduces(collective.pattern)) std::tie(recipe.op, recipe.terms) = std::pair(collective.op, c.world());
  for (int first = 0; first < c.world(); first += recipe.terms) {
    for (int piece = 0; piece < pieces_sent(collective, c.world(), first); ++piece) {
      int rank = first;
      for (Tensor& term : inputs.draw(recipe)) {
        if (recipe.op) keep_exact(term, collective.op, c.world());
        pieces[rank++].push_back(std::move(term));
      }
    }
  }
  return pieces;
}

// Floats are divided first, so that the products are I2's exact terms. Integers may wrap.
void premultiply(Tensor& sent, Tensor& term, int rank) {
  const Bits scalar = premultiplier(sent.dtype, rank);
  for (std::size_t i = 0; i < sent.elements.size(); ++i) {
    Bits& element = sent.elements[i];
    if (is_floating(sent.dtype))
      element = encode(sent.dtype, decode(sent.dtype, element) / decode(sent.dtype, scalar));
    term.elements[i] = multiply(sent.dtype, element, scalar);
  }
}

}  // namespace

Bits premultiplier(DType dtype, int rank) {
  return is_floating(dtype) ? encode(dtype, std::ldexp(1.0, rank % 3 - 1))
                            : from_integer(dtype, 3 + 2 * rank);
}

std::int64_t count_between(const Case& c, int source, int target) {
  const std::int64_t count = c.integer("count");
  return c["splits"] == "even" ? count : count * (3 - (source + 2 * target) % 4) / 3;
}

std::uint32_t seed_of_call(const Case& c, int call) {
  return static_cast<std::uint32_t>(stable_hash(fmt::format("{}#{}#", c.id(), call)) >> 16);
}

Plan plan_nccl(const Case& c, const Conventions& conventions) {
  const Collective collective = transfer_of(c);
  Inputs inputs(c.id());
  Pieces terms = draw_terms(c, collective, inputs);
  Pieces sent = terms;
  for (int rank = 0; is_premultiplied(c) && rank < c.world(); ++rank) {
    for (std::size_t i = 0; i < sent[rank].size(); ++i) premultiply(sent[rank][i], terms[rank][i], rank);
  }
  const Pieces expected = run(collective, terms);

  Plan plan;
  for (int rank = 0; rank < c.world(); ++rank) {
    std::vector<Buffer>& buffers = plan.buffers.emplace_back();
    const auto add_tables = [&](const char* name, const std::vector<Tensor>& tables) {
      for (std::size_t i = 0; i < tables.size(); ++i)
        buffers.push_back({fmt::format("{}[{}]", name, i), lay_out(tables[i], Layout::contiguous, rank)});
    };
    add_tables("sent", sent[rank]);
    add_tables("expected", expected[rank]);
    buffers.push_back(
        {"filler", lay_out(inputs.draw({DType::u64, table_shape(DType::u64)})[0], Layout::contiguous, rank)});
    const std::string rule = is_premultiplied(c)  ? "K3"
                             : c.flag("in_place") ? "K4"
                                                  : rule_of(collective.pattern);
    plan.checks.push_back({"output_errors", rule, FactCheck{rank, "None"}});
    plan.checks.push_back({"input_errors", "M1", FactCheck{rank, "None"}});
    plan.checks.push_back({"guard_errors", "M1", FactCheck{rank, "None"}});
  }
  consider_dtype(plan, conventions, c.dtype());
  plan.may_refuse_if(c["algo"] != "auto" || c["proto"] != "auto" || c["register"] == "symmetric",
                     "K5: the machine may lack this algorithm, protocol or kind of memory");
  return plan;
}

}  // namespace rankdiff
