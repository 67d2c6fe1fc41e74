// What the drivers in Python share. A suite's program is the module FRAMEWORK/programs/SUITE.py.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "harness/drivers/driver.h"

namespace rankdiff {

// The driver's own files, with its programs as the package that the ranks import.
Files with_programs(Files files, const Files& programs);

// The suites that have a program among these.
Strings suites_of(const Files& programs);

// What a program finds in `case`.
nlohmann::json case_json(const Call& call);
Program python_program(const Call& call);

// As torch and Paddle call it: "float32".
std::string python_dtype_name(DType dtype);

// `python` is any interpreter of version 3.9 or later.
std::vector<Script> python_scripts(const Driver& driver, const std::vector<ScriptRequest>& requests,
                                   const std::string& python);

}  // namespace rankdiff
