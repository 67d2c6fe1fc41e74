// What the harness and a driver say to each other.
#pragma once

#include "harness/drivers/driver.h"
#include "harness/drivers/frame.h"
#include "harness/judge/reply.h"
#include "matrix/config/cells.h"

namespace rankdiff {

// The fork server's side. Decoding throws RunError if a frame is not what it should be.
Probe decode_hello(const Frame& frame);
Frame encode_fork(int rank, int gpu, const Cell& cell, const std::string& store, bool with_compiler);
int decode_forked(const Frame& frame);
Frame encode_reap(const std::vector<int>& pids);
std::vector<int> decode_reaped(const Frame& frame);

// A rank's side. The request names what to report, but never what is expected.
Frame encode_request(const Driver& driver, const Program& program, const Plan& plan, int rank,
                     const std::string& shared_folder);
Reply decode_reply(const Driver& driver, const Frame& frame);

}  // namespace rankdiff
