// Whether the framework or the user's patch is at fault, going by the same build without the patch.
#pragma once

#include "reports/analysis/clusters.h"

namespace rankdiff {

// The values of `Finding::blame`, beside the name of a framework.
inline constexpr const char* kEnvironment = "environment";
inline constexpr const char* kPatch = "patch";

// `stock` is the result, without the patches, of the change's evidence; `stock_before` that of the earlier
// build. Empty if there is no telling.
std::string blame_for(const Change& change, const std::string& framework, const std::optional<Result>& stock,
                      const std::optional<Result>& stock_before);

// Words the finding's blame. `shown` is one of its results, on `build`.
void explain_blame(Finding& finding, const Result& shown, const Build& build, const ReportContext& context);

// What the patches cure on each build, and which of the functions that they replace have changed.
Strings notes_on_patches(const Run& run, const Run* baseline);

}  // namespace rankdiff
