#pragma once

#include "cases/model/picture.h"
#include "harness/judge/reply.h"

namespace rankdiff {

// The first wrong tensor on each rank, round its first wrong element. Empty if no tensor is wrong.
Picture draw_picture(const Plan& plan, const std::vector<Reply>& replies);

}  // namespace rankdiff
