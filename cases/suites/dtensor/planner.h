// Builds the plan of a DTensor case. The suites name their tensors alike:
//   input, output            the forward
//   gradient, input_grad     the backward: what comes in, and what goes out
//   second                   what comes into the double backward, which gives
//   gradient_grad            the derivative with respect to `gradient`, and, through a non-linear chain,
//   input_grad2              the one with respect to `input`
#pragma once

#include <algorithm>
#include <set>

#include "cases/suites/dtensor/keys.h"

namespace rankdiff {

// What a rank ends up with: a DTensor; one whose placements are wholly the framework's choice; or a plain
// tensor.
enum class Holder { dtensor, any_dtensor, plain };

class DTensorPlanner {
 public:
  DTensorPlanner(const Case& c, const Conventions& conventions);

  const Mesh mesh;
  const Shape shape;
  const DType dtype;
  const int order;
  const bool squared;
  Plan plan;

  // The case's recipe. Adjust it, then draw. A Partial gets terms that no order can change, unless
  // `may_round`.
  [[nodiscard]] Recipe recipe() const;
  DistTensor draw(const Placements& placements, Recipe recipe, bool may_round = false);

  // Gives each rank its local tensor. `writable` lists the ranks on which the call may overwrite it.
  void feed(const std::string& name, const DistTensor& tensor, const std::vector<int>& writable = {});
  DistTensor feed_drawn(const std::string& name, const Placements& placements, const Recipe& recipe);

  // The value that `name` must have, with the terms of the tensor that it comes from. `placements` are those
  // that it is sure to have; without any, every Partial may have been reduced.
  [[nodiscard]] Expected expectation(const std::string& name, Tensor value,
                                     const Placements& placements = {}) const;

  // Expects the tensor's logical value. `like` is the input whose gradient it is: its Partial dimensions are
  // open.
  Expected& expect(const std::string& name, const std::string& rule, const DistTensor& tensor, Holder holder,
                   const Placements& like = {});
  void expect_exactly(const std::string& name, const std::string& rule, const DistTensor& tensor);

  // G1: what the chain makes of a gradient at `value`. A linear chain passes it on.
  [[nodiscard]] DistTensor through_chain(const DistTensor& value, const DistTensor& gradient) const;

  // Notes what a framework may, or must, refuse about these placements or this type.
  void consider(const Placements& placements);
  void consider(DType carried);

  // False, with a refusal required, if the target shards a dimension that the tensor lacks.
  bool can_reach(const Placements& target);

  void may_refuse_double_backward() {
    plan.allowed_refusals.push_back({"L6: only redistribute promises a double backward", "input_grad"});
  }

  // Says that some value will be divided among ranks, or added up over them. Call it before drawing.
  void spread() { spread_ = std::max(mesh.size(), 2); }

  // N4: zeros will be added to values, so that -0 may become +0.
  void lose_sign_of_zero() { signed_zero_ = false; }

 private:
  // K1, K2, K6.
  void allow_for_gpu(Expected& expected, const std::string& name, const Placements& placements) const;
  [[nodiscard]] const DistTensor* partial_behind(const std::string& name) const;
  [[nodiscard]] std::vector<DType> types_on_the_way_to(const std::string& name) const;

  const Case& case_;
  const Conventions& conventions_;
  Inputs inputs_;
  std::map<std::string, DistTensor> partials_;  // those that were fed, by name
  std::set<int> divisors_;  // the sizes of the mesh dimensions, and sets of them, that have a linear Partial
  int spread_ = 1;
  bool signed_zero_ = true;
};

// The suite's revisions, followed by those for what a GPU may round.
std::vector<Revision> with_gpu_revisions(std::vector<Revision> revisions = {});

}  // namespace rankdiff
