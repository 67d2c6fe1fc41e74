#pragma once

#include "reports/analysis/context.h"
#include "reports/store/run.h"

namespace rankdiff {

// A row of the specification, in its Markdown.
struct QuotedRule {
  std::string statement;
  std::string source;
};

// What a bug report needs that the run does not hold.
struct BugReportParts {
  std::string script;
  bool is_findings_script = true;  // if not, `Finding::confirmation` does not speak of it
  std::vector<QuotedRule> rules;
  std::function<std::string(const std::string&)> made_public;  // takes out private paths and secrets
};

// A failure or a regression in Markdown, under the two headings of torch's template for a bug report. Its
// first line is the title.
std::string bug_report(const Run& run, const Finding& finding, const BugReportParts& parts,
                       const ReportContext& context);

}  // namespace rankdiff
