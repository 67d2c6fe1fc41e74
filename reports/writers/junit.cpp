#include "reports/writers/junit.h"

#include <fmt/core.h>

#include <algorithm>
#include <pugixml.hpp>
#include <sstream>

#include "reports/writers/entries.h"
#include "reports/writers/markdown.h"
#include "reports/writers/tally.h"

namespace rankdiff {
namespace {

using Node = pugi::xml_node;

constexpr std::size_t kLongestAttribute = 500;
constexpr std::size_t kLongestBody = 20000;

// XML has no way to write most control characters, so all text goes through one of these two.
void set(Node node, const char* name, std::string_view value) {
  node.append_attribute(name) = one_line(clipped(value, kLongestAttribute)).c_str();
}
void write(Node node, std::string_view text) { node.text() = printable(clipped(text, kLongestBody)).c_str(); }

Node add_suite(Node root, const std::string& name) {
  const Node suite = root.append_child("testsuite");
  set(suite, "name", name);
  return suite;
}

// Services tell tests apart by name.
Node add_test(Node suite, const std::string& name) {
  const std::string stem = one_line(clipped(name, kLongestAttribute));
  std::string unique = stem;
  for (int copy = 2; !suite.find_child_by_attribute("name", unique.c_str()).empty(); ++copy)
    unique = fmt::format("{} ({})", stem, copy);
  Node test = suite.append_child("testcase");
  test.append_attribute("name") = unique.c_str();
  test.append_attribute("classname") = suite.attribute("name").value();
  return test;
}

Node mark(Node test, const char* outcome, std::string_view message) {
  const Node node = test.append_child(outcome);
  set(node, "message", message);
  return node;
}

void add_cell(Node root, const CellResults& entry, const Run& run, const Policy& policy) {
  const Node suite =
      add_suite(root, entry.cell.id() + (entry.cell.on_stand_in() ? fmt::format(" ({})", kOnStandIn) : ""));
  for (const auto& [name, tile] : tiles_of(run, entry)) {
    Strings blocking;
    for (const std::size_t i : tile.findings) {
      if (blocks(run, run.findings[i], policy)) blocking.push_back(run.findings[i].title);
    }
    const bool none_pass = tile.counts.front() == 0;
    const bool goes_wrong = std::ranges::any_of(
        tile.findings, [&](std::size_t i) { return standing_of(run.findings[i]) == Standing::fresh; });
    Node test = add_test(suite, name);
    if (!blocking.empty()) {
      write(mark(test, "failure", blocking[0]), join(blocking, "\n"));
    } else if (goes_wrong) {
      mark(test, "skipped", "something new fails here, but this build does not gate");
    } else if (none_pass) {
      mark(test, "skipped", tile.skip_reason.empty() ? counts_in_words(tile.counts) : tile.skip_reason);
    }
    write(test.append_child("system-out"), counts_in_words(tile.counts));
  }
}

void add_findings(Node root, const std::string& label, const Run& run, const Policy& policy,
                  const std::string& folder) {
  Node suite;
  for (const Finding& finding : run.findings) {
    if (finding.build != label) continue;
    if (suite.empty()) suite = add_suite(root, label + "/findings");
    Node test = add_test(suite, fmt::format("{}: {}", name_of(finding.kind), finding.title));
    const std::string entry = finding_in_words(run, finding, folder);
    if (blocks(run, finding, policy)) {
      const Node failure = mark(test, "failure", finding.symptom.empty() ? finding.title : finding.symptom);
      set(failure, "type", name_of(finding.kind));
      write(failure, entry + "\n\n" + finding.detail);
      continue;
    }
    if (finding.kind != FindingKind::fixed)
      mark(test, "skipped", fmt::format("{}, and does not fail the run", name_of(standing_of(finding))));
    write(test.append_child("system-out"), entry);
  }
}

void add_totals(Node node) {
  for (const auto& [total, path] : {std::pair{"tests", ".//testcase"},
                                    {"failures", ".//failure"},
                                    {"errors", ".//error"},
                                    {"skipped", ".//skipped"}})
    node.append_attribute(total) = node.select_nodes(path).size();
}

}  // namespace

std::string junit_of(const Run& run, const Policy& policy, const std::string& folder) {
  pugi::xml_document document;
  const Node root = document.append_child("testsuites");
  set(root, "name", "rankdiff");
  for (const Build& build : run.builds()) {
    add_findings(root, build.label, run, policy, folder);
    for (const CellResults& entry : run.cells) {
      if (entry.cell.build.label == build.label && !entry.results.empty()) add_cell(root, entry, run, policy);
    }
  }
  if (!run.not_run.empty()) {
    const Node suite = add_suite(root, "not run");
    for (const std::string& reason : run.not_run) mark(add_test(suite, reason), "error", reason);
  }
  for (const Node& suite : root.children()) {
    add_totals(suite);
    if (!run.started.empty()) set(suite, "timestamp", run.started);
  }
  add_totals(root);
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace rankdiff
