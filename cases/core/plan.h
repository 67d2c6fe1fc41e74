// Everything that follows from a case id: what each rank is given, and what must hold afterwards.
// Tensors are named as a program would name them: "input", "outputs[1]".
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "cases/core/argument.h"
#include "cases/core/storage.h"
#include "cases/model/text.h"
#include "reference/dtensor/conventions.h"
#include "reference/dtensor/dist_tensor.h"

namespace rankdiff {

// Whose API a driver calls.
enum class Api { torch, c10d, nccl, paddle };

// What, beside the id, an expectation may depend on.
struct Conventions {
  std::string backend = "gloo";
  Api api = Api::torch;

  [[nodiscard]] const FrameworkRules& rules() const {
    return api == Api::paddle ? kPaddleRules : kTorchRules;
  }
  [[nodiscard]] bool on_gpu() const { return backend == "nccl"; }
};

struct Buffer {
  std::string name;
  View view;
  bool writable = false;  // if not, the call must leave it unchanged
  Placements placements;  // set where the buffer is one rank's part of a distributed tensor
};

// A value is right if each of its elements equals that element of one of the alternatives.
struct Expected {
  std::vector<Tensor> alternatives;
  bool signed_zero = true;
  // What was reduced to give it, before any cast. These decide nothing; they help to explain a result.
  std::vector<Tensor> terms;
  ReduceOp op = ReduceOp::sum;
  // An element that shows which way the framework chose, and what it was made from.
  std::optional<std::pair<std::size_t, std::string>> choice;
  // F10: where this holds a NaN, any value is right.
  std::optional<Tensor> unsure;
  // If set, the names of the methods by which the value may be computed. The alternatives then fall into runs
  // of equal length, one for each method, and all elements must keep to one run.
  std::vector<std::string> methods;
};

inline Expected part_of(const Expected& expected, const Region& region) {
  Expected part{{}, expected.signed_zero, {}, expected.op};
  for (const Tensor& legal : expected.alternatives) part.alternatives.push_back(take(legal, region));
  for (const Tensor& term : expected.terms) part.terms.push_back(take(term, region));
  part.methods = expected.methods;
  if (expected.unsure) part.unsure = take(*expected.unsure, region);
  return part;
}

// One rank has a plain tensor with this value.
struct LocalCheck {
  int rank = 0;
  Expected value;
};

// The ranks together hold this logical value.
struct LogicalCheck {
  Mesh mesh;
  Placements placements;
  std::vector<bool> open;  // the mesh dimensions on which the placement is the framework's choice
  Expected value;
  bool plain = false;  // the ranks have plain tensors, which are read as having these placements
};

// The ranks have exactly this distributed tensor, down to the terms of a Partial.
struct LabelCheck {
  DistTensor value;
  bool signed_zero = true;
};

// These ranks have the same bits.
struct AgreementCheck {
  std::vector<int> ranks;
};

// One rank has a truth value or a number, given as Python prints it.
struct FactCheck {
  int rank = 0;
  std::string value;
};

// Every rank has returned values of its own choosing, under the check's name. Those that it also gives under
// kExpectedByUser must be equal.
struct UserCheck {};
inline constexpr std::string_view kReturnedByUser = "returned";
inline constexpr std::string_view kExpectedByUser = "expected";

inline constexpr double kTwinBound = 1e-9;  // for f64

// The ranks report what the twin does: tensors under the check's name followed by "/WHEN/KIND/NAME".
// A NAME is what the tensor belongs to, or # with its number, if it needs one.
struct TwinCheck {
  bool by_bits = false;                // if not, within `bound` of the largest value of that time and kind
  std::map<std::string, int> holders;  // how many ranks report a tensor of each kind
  Strings zero_is_none;                // the kinds in which a tensor of zeros and no tensor are the same
  // What a gradient is the sum of: accumulations, replicas and microbatches. The twin gives the sum after
  // each of those under NAME followed by kSoFar, which helps to explain a result.
  Shape parts = {1, 1, 1};
  // For calls on DTensors. Every rank holds every tensor, a number need not be finite, and what the ranks
  // had reported before an exception is compared too.
  bool of_calls = false;
  double least_scale = 0;     // of which the bound is taken, where the values are smaller
  bool draws_differ = false;  // O5: whether no number may come twice in a tensor of the kind kDraw
  double bound = kTwinBound;
  std::vector<std::pair<std::string, Tensor>> twin;  // in its order, once it has run
};
inline constexpr std::string_view kDraw = "draw";  // random, so that its values are not the twin's
inline constexpr std::string_view kSoFar = " so far";

struct Check {
  std::string name;
  std::string rule;
  std::variant<LocalCheck, LogicalCheck, LabelCheck, AgreementCheck, FactCheck, UserCheck, TwinCheck> what;

  [[nodiscard]] bool concerns(int rank) const {
    if (const auto* local = std::get_if<LocalCheck>(&what)) return local->rank == rank;
    if (const auto* fact = std::get_if<FactCheck>(&what)) return fact->rank == rank;
    const auto* agreement = std::get_if<AgreementCheck>(&what);
    return agreement == nullptr || std::ranges::count(agreement->ranks, rank) > 0;
  }
};

// A reason for which the specification lets a framework raise an exception instead of answering.
struct AllowedRefusal {
  std::string reason;                   // begins with the rule
  std::string after;                    // if set, it applies only after this tensor has been produced
  bool includes_lookup_errors = false;  // whether an AttributeError counts too
  bool declared = false;  // it applies only if the program calls the exception a refusal, on every rank
};

// One run of the case's program.
enum class Step {
  twin,                // in one process, on whole tensors; what it returns is what the ranks must return
  on_earlier_build,    // on the build before this one, which leaves files for the next step
  on_live_ranks,       // on ranks that may have run other cases
  on_new_ranks,        // on ranks that run nothing else
  in_new_interpreter,  // on new ranks of a second interpreter, which has another hash seed
  beside_whole_model,  // on new ranks and on one more, which has the whole model, in as many types as it
                       // takes
};

struct Plan {
  std::vector<std::vector<Buffer>> buffers;  // by rank
  Argument::Table arguments;
  std::vector<Check> checks;
  std::vector<AllowedRefusal> allowed_refusals;
  std::string must_refuse;  // if set, why the only right answer is an exception
  std::vector<Step> steps = {Step::on_live_ranks};
  std::string package;  // what it needs beside the framework
  std::string extra;    // a package that it needs, and the rest of its suite does not
  int slowness = 1;     // how many timeouts it may take
  double timeout = 0;   // if set, the seconds that it may take instead
  bool keeps_logs = false;

  [[nodiscard]] bool crosses_builds() const { return std::ranges::count(steps, Step::on_earlier_build) > 0; }

  void may_refuse_if(bool condition, const std::string& reason, const std::string& after = "") {
    if (condition) allowed_refusals.push_back({reason, after});
  }
  void must_refuse_if(bool condition, const std::string& reason) {
    if (condition && must_refuse.empty()) must_refuse = reason;
  }
};

}  // namespace rankdiff
