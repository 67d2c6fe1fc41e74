// What the files of the `train` suite share.
#pragma once

#include "cases/core/suite.h"

namespace rankdiff {

inline constexpr int kMostTrainingRanks = 8;
inline constexpr int kMostWidth = 16;
inline constexpr int kMostMicrobatches = 16;

// A case that meets `when` describes a program only if it also meets `needs`.
struct Constraint {
  Condition when;
  Condition needs;
  std::string reason;
};

const std::vector<Constraint>& training_constraints();

Suite train_suite();
std::vector<Crossing> smoke_training_crossings();
std::vector<Crossing> nightly_training_crossings();
Space train_space(const std::vector<int>& worlds);
Plan plan_train(const Case& c, const Conventions& conventions);

// Over all ranks of the pipeline.
int stage_count(const Case& c);

}  // namespace rankdiff
