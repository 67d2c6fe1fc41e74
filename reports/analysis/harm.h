// How much a finding matters, and to whom.
#pragma once

#include "reports/analysis/clusters.h"

namespace rankdiff {

// `result` is the change's evidence, or a smaller case of the same kind.
Severity harm_shown_by(const Change& change, const Result& result);

// Whether the user's own cases, patches or scanned source have a part in it.
bool touches_users_code(const Finding& finding);

// New before known, what touches the user's code before the rest, and then by severity.
void order_by_harm(std::vector<Finding>& findings);

// Fills in `features` and `needs`, from its cases.
void note_features(Finding& finding, const ReportContext& context);

// Without each set that holds another. The smallest come first.
std::vector<Strings> smallest_sets(std::vector<Strings> sets);

}  // namespace rankdiff
