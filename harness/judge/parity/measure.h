// Holds each tensor of a parallelised model against the whole model's, and against its noise floor (U4, U5).
#pragma once

#include <set>

#include "harness/judge/parity/alignment.h"

namespace rankdiff {

// One training of a parity case, whole and on the ranks.
struct ParityTrial {
  Mesh mesh;
  Reply whole;
  std::vector<Reply> ranks;
  // Set if the ranks use mixed precision: the floors of the whole model in bf16.
  std::optional<std::map<std::string, double>> floors_in_16_bits;

  // The narrowest floating type among the whole model's parameters.
  [[nodiscard]] DType dtype() const;
  // Whether the ranks compute or reduce in 16 bits, though the parameters are wider.
  [[nodiscard]] bool uses_mixed_precision() const;
};

struct TensorKey {
  int step = 1;
  std::string kind;  // see LayerError
  std::string name;

  [[nodiscard]] std::string text() const;  // "/1/output/layers.0"
  // A wrong loss, gradient or update is a fault. An output may only be laid out in a way that we do not know.
  [[nodiscard]] bool decides() const { return kind == "loss" || kind == "gradient" || kind == "parameter"; }
};

// In the order in which they were reported.
std::vector<TensorKey> keys_in(const Reply& reply);

struct Measure {
  TensorKey key;
  bool is_matched = false;
  std::size_t elements = 0;
  double size = 0;  // the norm of the whole model's tensor, as the next two are norms
  double floor = 0;
  double error = 0;
  bool is_in_16_bits = false;
  std::vector<int> disagreeing;  // the replicas whose bits differ

  // U4: how far it may be off, and from where on rounding is no explanation.
  [[nodiscard]] double allowed() const { return (is_in_16_bits ? 4 : 32) * floor; }
  [[nodiscard]] double beyond_doubt() const { return (is_in_16_bits ? 12 : 1000) * floor; }
  [[nodiscard]] bool agrees() const { return is_matched && error <= allowed() && disagreeing.empty(); }
  [[nodiscard]] bool is_off() const { return is_matched && !agrees(); }
};

class Measurer {
 public:
  explicit Measurer(const ParityTrial& trial);

  // The initial value of a parameter must be measured before its gradient and its update.
  std::pair<Measure, Alignment> measure(const TensorKey& key);

  [[nodiscard]] std::optional<Numbers> whole(const TensorKey& key) const;

 private:
  [[nodiscard]] Alignment align_activation(const Measure& measure, const std::vector<Piece>& pieces,
                                           const Numbers& whole) const;
  // The alignment by the split, and those that differ from it in the features that each rank has.
  [[nodiscard]] std::vector<Alignment> alignments_by(const Placements& split,
                                                     const std::vector<Piece>& pieces,
                                                     const Numbers& whole) const;
  Alignment align_initial(const Measure& measure, const std::vector<Piece>& pieces, const Numbers& whole);
  [[nodiscard]] Alignment align_as_initial(const std::string& name, const std::vector<Piece>& pieces,
                                           const Numbers& whole) const;

  const ParityTrial& trial_;
  DType dtype_;
  bool computes_in_16_bits_;
  // For each parameter that started right: where each rank's piece lies, unless its placements say so.
  std::map<std::string, std::map<int, Region>> regions_;
  // The rows or columns that each rank took of such a parameter. Outputs may have their features likewise.
  std::set<std::map<int, Indices>> selections_;
};

}  // namespace rankdiff
