#pragma once

namespace rankdiff {

// The revision of docs/specification.md. Raise it whenever a released case's verdict can change.
inline constexpr int kSpecificationRevision = 1;

}  // namespace rankdiff
