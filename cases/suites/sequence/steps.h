// The frozen table of steps, steps.txt, and the shapes that a sequence of them goes through.
#pragma once

#include "cases/core/suite.h"

namespace rankdiff {

inline constexpr std::size_t kMostSequenceSteps = 6;

struct SequenceStep {
  std::string name;
  std::string effect;
  std::string flags;
  std::string as_operator;  // the settings of an `operator` id, if it has one
  std::string call;

  [[nodiscard]] bool is(char flag) const { return flags.find(flag) != std::string::npos; }
};

const std::vector<SequenceStep>& sequence_steps();

// Throws UsageError if there is none.
const SequenceStep& step_named(std::string_view name);

// Adds the shape of the step's tensor to those of the live ones, if it makes one. False if it cannot follow.
bool take_step(const SequenceStep& step, std::vector<Shape>& live);

// The cases of the tiers.
std::optional<CaseId> draw_sequence(int world, const Case* parent, Random& random);
void list_sequences(const Listing& listing, const std::function<void(const CaseId&)>& visit);

}  // namespace rankdiff
