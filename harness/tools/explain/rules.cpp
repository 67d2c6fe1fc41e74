#include "harness/tools/explain/rules.h"

#include <fmt/core.h>

#include <utility>

namespace rankdiff {

std::map<std::string, std::string> specification_files();

namespace {

constexpr std::size_t kWidth = 104;

std::string wrapped(const std::string& label, const std::string& sentence) {
  std::string text;
  std::string line = fmt::format("  {:<4}", label);
  for (const std::string& word : split(sentence, ' ')) {
    if (line.size() + word.size() >= kWidth) text += std::exchange(line, "      ") + "\n";
    line += " " + word;
  }
  return text + line + "\n";
}

}  // namespace

std::vector<Rule> rules_named(const std::set<std::string>& names) {
  std::vector<Rule> rules;
  for (const std::string& line : split(specification_files().at("specification.md"), '\n')) {
    const Strings cells = split(line, '|');
    if (cells.size() >= 6 && names.contains(last_line(cells[1])) && !last_line(cells[1]).empty())
      rules.push_back({last_line(cells[1]), last_line(cells[2]), last_line(cells[3]), last_line(cells[4])});
  }
  return rules;
}

std::string rules_behind(const Case& c, const Plan& plan) {
  std::set<std::string> cited = {split(plan.must_refuse, ':')[0]};
  for (const Check& check : plan.checks) {
    cited.insert(check.rule);
    const auto* local = std::get_if<LocalCheck>(&check.what);
    const auto* logical = std::get_if<LogicalCheck>(&check.what);
    const Expected* expected = local != nullptr     ? &local->value
                               : logical != nullptr ? &logical->value
                                                    : nullptr;
    if (expected != nullptr && expected->unsure) cited.insert(check.rule.starts_with('F') ? "F10" : "K6");
    if (expected != nullptr && !expected->terms.empty()) cited.insert(c.has("mesh") ? "D5" : "N6");
    if (expected != nullptr && expected->alternatives.size() > 1)
      cited.insert(expected->choice            ? "N9"
                   : check.rule == "N3"        ? "N3"
                   : expected->terms.empty()   ? "F3"
                   : is_extremum(expected->op) ? "N8"
                                               : "N7");
  }
  for (const AllowedRefusal& allowed : plan.allowed_refusals) cited.insert(split(allowed.reason, ':')[0]);
  const Traits traits = c.traits();
  for (const auto& [condition, rule] :
       {std::pair{"sharded_from=1", "D2"},
        {"sharded_to=1", "D2"},
        {"nested=1", "D3"},
        {"strided_shard=1", "D4"},
        {"falling_ranks=1", "D1"},
        {"flatten=1", "D1"},
        {"chain=square", "G1"},
        {"suite=names", "W1"},
        {"suite=names wrapper!=none", "W2"},
        {"suite=names inner!=none", "W2"},
        {"data_parallel=fsdp1 api=named_parameters context=none orig_params=0", "W7"},
        {"suite=fsdp", "W6"},
        {"suite=fsdp wrapper=fsdp1 orig_params=0", "W7"},
        {"suite=train", "X2"},
        {"suite=train", "X3"},
        {"suite=cast", "N2"},
        {"output_gemm=fp8|high", "F5"},
        {"output_gemm=fp8|high", "F7"},
        {"output_gemm=fp8", "F1"},
        {"output_gemm=fp8", "F2"}}) {
    if (holds(parse_condition(condition), traits)) cited.insert(rule);
  }
  std::string text;
  for (const auto& [name, statement, kind, source] : rules_named(cited))
    text += wrapped(name, fmt::format("{} ({}; {})", statement, kind, source));
  return text;
}

}  // namespace rankdiff
