// The suites, and the way from an id to a case.
#pragma once

#include "cases/core/suite.h"

namespace rankdiff {

Suite redistribute_suite();
Suite to_local_suite();
Suite from_local_suite();
Suite distribute_suite();
Suite local_map_suite();
Suite collective_suite();
Suite float8_linear_suite();
Suite cast_suite();
Suite scaled_mm_suite();
Suite local_matmul_suite();
Suite names_suite();
Suite fsdp_suite();
Suite nccl_suite();
Suite user_suite();

const std::vector<Suite>& suites();

// Both throw UsageError.
const Suite& suite_named(std::string_view name);
Case parse_case(std::string_view id);

}  // namespace rankdiff
