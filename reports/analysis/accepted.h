// What a history remembers from night to night.
#pragma once

#include "reports/analysis/earlier_builds.h"

namespace rankdiff {

// `known`, brought up to date with the builds that gated `night`. A case that regressed or newly failed keeps
// the result that it had before, so that it fails each later night too. `baseline` is the night's own.
// Builds are labelled by their versions, since a label such as "release" means another one each night.
Run accepted_after(const Run& night, const Baseline& baseline, const Run& known,
                   const ReportContext& context);

}  // namespace rankdiff
