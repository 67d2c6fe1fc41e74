// The sentences of a finding.
#pragma once

#include <set>

#include "reports/analysis/clusters.h"

namespace rankdiff {

struct Description {
  Condition subject;  // the suite, and the operations if they are few
  Condition condition;
  bool exact = false;     // whether no case that meets both passes
  bool informed = false;  // whether any case of the subject passes
  std::set<std::string> other_suites;
};

// "all_reduce gives a wrong result whenever dtype=bf16 and the tensor is not empty"
std::string title_in_words(const Description& description, FindingKind kind, Status status,
                           const ReportContext& context);

// "gives a wrong result"
std::string verb_of(FindingKind kind, Status status);

std::string symptom_in_words(const Change& change, const Result& minimal);
std::string diagnosis_in_words(const Change& change, const Result& minimal);

// "output on rank 1 had the placements S0 and has R"
std::string difference_in_words(const Difference& difference);

// Whether a drift is one from one allowed method of computing the result to another.
bool changes_method(const Change& change);

}  // namespace rankdiff
