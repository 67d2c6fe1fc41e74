#include "harness/judge/order.h"

#include <fmt/core.h>

#include <numeric>

#include "cases/model/text.h"
#include "reference/numbers/arithmetic.h"

namespace rankdiff {
namespace {

struct Order {
  std::string text;
  Tensor result;
};

Order combined(ReduceOp op, const Order& a, const Order& b) {
  const auto operand = [](const Order& order) {
    return order.text.size() > 1 ? "(" + order.text + ")" : order.text;
  };
  return {operand(a) + (op == ReduceOp::prod ? "*" : "+") + operand(b), reduce(op, {a.result, b.result})};
}

// Rings in both directions come first. Few terms are also tried in every other sequence.
std::vector<Indices> sequences(std::int64_t count) {
  std::vector<Indices> all;
  for (const std::int64_t step : {count - 1, std::int64_t{1}}) {
    for (std::int64_t first = 0; first < count; ++first) {
      Indices& sequence = all.emplace_back();
      for (std::int64_t i = 0; i < count; ++i) sequence.push_back((first + i * step) % count);
    }
  }
  Indices sequence = whole({count})[0];
  while (count <= 4 && std::next_permutation(sequence.begin(), sequence.end())) all.push_back(sequence);
  return all;
}

// Folds from the left, and balanced trees.
std::vector<Order> orders_of(ReduceOp op, const std::vector<Tensor>& terms) {
  std::vector<Order> orders;
  for (const bool balanced : {false, true}) {
    for (const Indices& sequence : sequences(std::ssize(terms))) {
      std::vector<Order> level;
      for (const std::int64_t term : sequence) level.push_back({std::to_string(term), terms[term]});
      for (std::size_t at = 0; level.size() > 1; at = balanced && at + 2 < level.size() ? at + 1 : 0) {
        level[at] = combined(op, level[at], level[at + 1]);
        level.erase(level.begin() + static_cast<std::ptrdiff_t>(at) + 1);
      }
      orders.push_back(std::move(level[0]));
    }
  }
  return orders;
}

std::vector<Order> candidates(const Expected& expected) {
  const DType dtype = expected.terms.at(0).dtype;
  std::vector<Order> all;
  for (const DType working : {dtype, DType::f32}) {
    if (!all.empty() && format_of(dtype).bytes >= 4) break;
    std::vector<Tensor> terms;
    for (const Tensor& term : expected.terms) terms.push_back(cast(term, working));
    for (Order& order : orders_of(expected.op == ReduceOp::prod ? ReduceOp::prod : ReduceOp::sum, terms)) {
      if (expected.op == ReduceOp::avg) {
        for (Bits& sum : order.result.elements) sum = divide(working, sum, std::ssize(terms));
        order.text = fmt::format("({})/{}", order.text, terms.size());
      }
      all.push_back({order.text + (working == dtype ? "" : " in f32"), cast(order.result, dtype)});
    }
  }
  return all;
}

}  // namespace

std::string order_that_gives(const Tensor& actual, const Expected& expected) {
  constexpr std::size_t kMostRuns = 8;
  if (expected.alternatives.size() < 2 || expected.terms.size() < 2 || is_extremum(expected.op)) return "";
  const std::vector<Order> orders = candidates(expected);
  const std::size_t count = actual.elements.size();
  Strings runs;
  for (std::size_t start = 0; start < count;) {
    if (runs.size() == kMostRuns) return join(runs, "; ") + "; ...";
    std::size_t best_end = start;
    std::string best = "another legal order";
    for (const Order& order : orders) {
      std::size_t end = start;
      while (end < count && canonical(actual.dtype, actual.elements[end]) ==
                                canonical(actual.dtype, order.result.elements[end]))
        ++end;
      if (end > best_end) std::tie(best_end, best) = std::pair(end, order.text);
    }
    best_end = std::max(best_end, start + 1);
    runs.push_back(best_end - start == count ? best : fmt::format("{}-{}: {}", start, best_end - 1, best));
    start = best_end;
  }
  return join(runs, "; ");
}

}  // namespace rankdiff
