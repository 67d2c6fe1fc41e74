#include "harness/selftest/fuzz/targets.h"

#include "cases/model/version.h"
#include "cases/suites/catalog.h"
#include "harness/exec/protocol/frame_reader.h"
#include "harness/exec/protocol/messages.h"
#include "harness/judge/judge.h"
#include "matrix/builds/build_spec.h"
#include "reports/analysis/analysis.h"
#include "reports/store/store.h"
#include "reports/writers/junit.h"
#include "reports/writers/summary.h"
#include "reports/writers/terminal.h"

namespace rankdiff {
namespace {

void demand(bool condition, const char* property) {
  if (!condition) throw std::logic_error(property);
}

// Nothing if the input is refused in the one way that is allowed.
template <typename Refusal, typename Parse>
auto unless_refused(const Parse& parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

void fuzz_case_id(std::string_view bytes) {
  unless_refused<UsageError>([&] { return parse_selector(std::string(bytes)); });
  const std::optional<Case> c = unless_refused<UsageError>([&] { return parse_case(std::string(bytes)); });
  if (!c) return;
  demand(parse_case(c->id()).id() == c->id(), "a canonical id is its own canonical form");
  // Larger ones are only slow.
  if (parse_integer(c->traits().at("elements")).value_or(0) > 256 || c->world() > 8 ||
      c->suite().name == "nccl")
    return;
  demand(std::ssize(c->suite().plan(*c, {}).buffers) == c->world(),
         "a well-formed id has a plan for each rank");
}

// The bytes are what both ranks send, a few at a time.
void fuzz_frames(std::string_view bytes) {
  static const Case c = parse_case("redistribute/mesh=2/shape=3/from=S0/to=R");
  static const Plan plan = c.suite().plan(c, {});
  FrameReader reader;
  const std::optional<Frame> frame = unless_refused<RunError>([&] {
                                       std::optional<Frame> taken;
                                       for (std::size_t at = 0; at < bytes.size() && !taken; at += 7) {
                                         reader.add(bytes.substr(at, 7));
                                         taken = reader.take();
                                       }
                                       return taken;
                                     }).value_or(std::nullopt);
  if (frame) demand(bytes.starts_with(bytes_of(*frame)), "a frame is the bytes that it was read from");
  // Without a prefix to keep right, mutations reach the header's fields.
  const std::size_t end = std::min(bytes.find('\n'), bytes.size());
  const Frame message =
      frame.value_or(Frame{std::string(bytes.substr(0, end)), std::string(bytes.substr(end))});
  unless_refused<RunError>([&] { return decode_hello(message); });
  unless_refused<RunError>([&] { return decode_reaped(message); });
  const std::optional<Reply> reply =
      unless_refused<RunError>([&] { return decode_reply(driver_named("torch"), message); });
  if (reply)
    demand(judge(plan, {*reply, *reply}, {}).result.status != Status::pass,
           "ranks with different shards cannot pass with one reply");
}

void fuzz_versions(std::string_view bytes) {
  demand(std::get<0>(order_of_version(bytes)) == release_of(bytes), "a version sorts within its release");
  unless_refused<UsageError>([&] { return parse_build_spec(std::string(bytes), "/nowhere").text(); });
  const std::optional<Condition> condition =
      unless_refused<UsageError>([&] { return parse_condition(bytes); });
  if (!condition) return;
  demand(to_string(parse_condition(to_string(*condition))) == to_string(*condition),
         "a condition reads back as it is written");
  static_cast<void>(holds(*condition, {{"world", "2"}, {"op", "send"}}));
}

// report.json, a zero byte, and results.jsonl.
void fuzz_run(std::string_view bytes) {
  static const TemporaryFolder folder;
  const Strings files = split(bytes, '\0');
  write_file(folder.path() / "report.json", files.front());
  write_file(folder.path() / "results.jsonl", files.back());
  std::optional<Run> run = unless_refused<UsageError>([&] { return load_run(folder.path()); });
  if (!run) return;
  Run before = *run;
  before.keep_deciding_builds();
  for (int pass = 0; pass < 2; ++pass) {
    demand(
        !(terminal_summary(*run, {}, "run") + junit_of(*run, {}, "run") + markdown_summary(*run, {}, "run"))
             .empty(),
        "a run has a summary");
    if (!unless_refused<UsageError>([&] { return analyse(*run, {&before}, {}); })) return;  // a malformed id
  }
  const RunWriter writer(folder.path(), *run);
  demand(report_of(load_run(folder.path())) == report_of(*run), "a run reads back as it is written");
}

}  // namespace

const std::map<std::string, FuzzTarget>& fuzz_targets() {
  static const std::map<std::string, FuzzTarget> targets = {
      {"ids", fuzz_case_id}, {"frames", fuzz_frames}, {"versions", fuzz_versions}, {"runs", fuzz_run}};
  return targets;
}

}  // namespace rankdiff
