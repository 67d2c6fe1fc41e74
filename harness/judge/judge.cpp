#include "harness/judge/judge.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/judge/choices.h"
#include "harness/judge/compare.h"
#include "harness/judge/digest.h"
#include "harness/judge/guards.h"
#include "harness/judge/returned.h"
#include "harness/judge/symptom.h"
#include "harness/judge/twin.h"

namespace rankdiff {
namespace {

constexpr std::size_t kMostProblemsShown = 6;

const Reply* first_with(const std::vector<Reply>& replies, Outcome outcome) {
  const auto found = std::ranges::find(replies, outcome, &Reply::outcome);
  return found == replies.end() ? nullptr : &*found;
}

// What each rank did, with ranks that did the same told together.
std::string account_of(const std::vector<Reply>& replies) {
  std::vector<std::pair<std::string, Strings>> stories;
  for (std::size_t rank = 0; rank < replies.size(); ++rank) {
    const Reply& reply = replies[rank];
    const Strings told = {"had no part",
                          "returned",
                          "raised:\n" + reply.text,
                          "raised:\n" + reply.text,
                          "stopped: " + reply.cause,
                          "stopped: " + reply.cause,
                          reply.cause + ":\n" + reply.text,
                          "did not answer:\n" + reply.text};
    std::string story = told.at(static_cast<std::size_t>(reply.outcome));
    story.erase(story.find_last_not_of(":\n") + 1);
    auto same = std::ranges::find(stories, story, &std::pair<std::string, Strings>::first);
    if (same == stories.end()) same = stories.insert(same, {story, {}});
    same->second.push_back(std::to_string(rank));
  }
  Strings paragraphs;
  for (const auto& [story, ranks] : stories)
    paragraphs.push_back(fmt::format("rank {} {}", join(ranks, ", "), story));
  return join(paragraphs, "\n");
}

// Ranks that all gave up at the same point can take the next case together.
bool are_in_step(const std::vector<Reply>& replies, const Reply& quitter) {
  return std::ranges::all_of(replies, [&](const Reply& reply) {
    return reply.outcome == Outcome::idle ||
           (reply.outcome == quitter.outcome && symptom_of(reply.cause) == symptom_of(quitter.cause));
  });
}

std::string sign_of(const Problem& problem) {
  return problem.symptom + (problem.diagnoses.empty() ? "" : ": ") + join(problem.diagnoses, ", ");
}

Result mismatch(std::vector<Problem> problems, const SignTest& is_known) {
  std::stable_partition(problems.begin(), problems.end(),
                        [&](const Problem& problem) { return !is_known || !is_known(sign_of(problem)); });
  Strings lines;
  for (std::size_t i = 0; i < std::min(problems.size(), kMostProblemsShown); ++i)
    lines.push_back(problems[i].text);
  if (problems.size() > lines.size())
    lines.push_back(fmt::format("and {} more", problems.size() - lines.size()));
  Result result{.status = Status::mismatch, .symptom = problems.at(0).symptom, .detail = join(lines, "\n")};
  if (!problems[0].diagnoses.empty()) result.model = problems[0].diagnoses[0];
  for (const Problem& problem : problems) {
    if (!contains(result.signs, sign_of(problem))) result.signs.push_back(sign_of(problem));
  }
  return result;
}

std::string whereabouts_of(const std::vector<Reply>& replies) {
  Strings parts;
  for (std::size_t rank = 0; rank < replies.size(); ++rank) {
    const Reply& reply = replies[rank];
    if (reply.outcome == Outcome::idle) continue;
    const std::string waits = reply.origin.empty() ? "gives no stack" : "waits in " + reply.origin;
    parts.push_back(
        fmt::format("rank {} {}", rank, reply.outcome == Outcome::silent ? waits : "has returned"));
  }
  return join(parts, "; ");
}

Result judge_refusal(const Plan& plan, const std::vector<Reply>& replies, const Reply& raiser) {
  const bool is_deliberate = raiser.outcome == Outcome::refused;
  if (!plan.must_refuse.empty() && (is_deliberate || raiser.bad_index))
    return {.status = Status::pass, .digest = digest_of_refusal()};
  const std::string symptom = symptom_of(raiser.cause);
  for (const AllowedRefusal& allowed : plan.allowed_refusals) {
    const bool counts = allowed.declared
                            ? std::ranges::all_of(replies, &Reply::declared_refusal)
                            : is_deliberate || (raiser.missing_attribute && allowed.includes_lookup_errors);
    if (!counts || (!allowed.after.empty() && !raiser.values.contains(allowed.after))) continue;
    return {.status = Status::unsupported,
            .symptom = symptom,
            .detail = fmt::format("refused, as the specification allows ({})\n{}", allowed.reason,
                                  split(raiser.cause, '\n')[0]),
            .origin = raiser.origin};
  }
  const auto goes_on = [](const Reply& reply) {
    return reply.outcome == Outcome::returned || reply.outcome == Outcome::silent || reply.declared_refusal;
  };
  const bool is_alone = std::ranges::any_of(plan.allowed_refusals, &AllowedRefusal::declared) &&
                        std::ranges::any_of(replies, goes_on);
  return {.status = Status::error,
          .symptom = (is_alone ? "on some ranks only, " : "") + symptom,
          .detail = account_of(replies),
          .origin = raiser.origin};
}

// A wrong forward often makes the backward raise. The earlier fault is the one to report, and no excuse
// covers it.
Verdict judge_exception(const Plan& plan, const std::vector<Reply>& replies, const Reply& raiser,
                        const SignTest& is_known) {
  std::vector<Problem> problems =
      plan.must_refuse.empty() ? check_early_values(plan, replies) : std::vector<Problem>();
  const std::vector<Problem> damage = check_buffers(plan, replies);
  problems.insert(problems.end(), damage.begin(), damage.end());
  const bool spoils_group = !damage.empty() || !are_in_step(replies, raiser);
  if (problems.empty()) return {judge_refusal(plan, replies, raiser), spoils_group};
  Result result = mismatch(problems, is_known);
  result.detail += "\n" + account_of(replies);
  return {result, spoils_group};
}

Verdict judge_values(const Plan& plan, const std::vector<Reply>& replies, const SignTest& is_known) {
  std::vector<Problem> problems =
      plan.must_refuse.empty()
          ? check_values(plan, replies)
          : std::vector<Problem>{{"no refusal", "every rank returned, but the call must be refused (" +
                                                    plan.must_refuse + ")"}};
  const std::vector<Problem> damage = check_buffers(plan, replies);
  problems.insert(problems.end(), damage.begin(), damage.end());
  if (!problems.empty()) return {mismatch(problems, is_known), !damage.empty() || !plan.must_refuse.empty()};
  Result pass{.status = Status::pass,
              .digest = digest_of(plan, replies),
              .order = reduction_order(plan, replies),
              .choice = choice_made(plan, replies),
              .layout = layout_of(plan, replies)};
  if (!plan.checks.empty() && std::holds_alternative<UserCheck>(plan.checks[0].what))
    keep_returned(pass, replies, "");
  return {pass};
}

// Where one rank's program declares a refusal and another's does not, the latter has the fault.
const Reply* least_excused_refusal(const std::vector<Reply>& replies) {
  const auto undeclared = std::ranges::find_if(replies, [](const Reply& reply) {
    return reply.outcome == Outcome::refused && !reply.declared_refusal;
  });
  return undeclared == replies.end() ? first_with(replies, Outcome::refused) : &*undeclared;
}

Verdict judge_outcomes(const Plan& plan, const std::vector<Reply>& replies, const SignTest& is_known) {
  if (const Reply* crashed = first_with(replies, Outcome::crashed)) {
    return {{.status = Status::crash,
             .symptom = symptom_of_crash(crashed->cause, crashed->text),
             .detail = account_of(replies),
             .origin = crashed->origin},
            true};
  }
  // A fault on one rank counts, whatever the others did.
  const Reply* raiser = first_with(replies, Outcome::raised);
  if (const Reply* unable = first_with(replies, Outcome::unavailable); unable != nullptr && raiser == nullptr)
    return {{.status = Status::skipped, .detail = unable->cause}, !are_in_step(replies, *unable)};
  if (const Reply* absent = first_with(replies, Outcome::absent); absent != nullptr && raiser == nullptr) {
    // A backward that has no kernel does not excuse a wrong forward.
    const std::vector<Problem> problems =
        plan.must_refuse.empty() ? check_early_values(plan, replies) : std::vector<Problem>();
    if (!problems.empty()) return {mismatch(problems, is_known), true};
    return {
        {.status = Status::unsupported, .symptom = absent->cause, .detail = absent->cause, .absent = true},
        !are_in_step(replies, *absent)};
  }
  if (raiser == nullptr) raiser = least_excused_refusal(replies);
  if (raiser != nullptr) {
    Verdict verdict = judge_exception(plan, replies, *raiser, is_known);
    verdict.result.place = raiser->place;
    if (verdict.result.status == Status::error) verdict.result.package = raiser->package;
    return verdict;
  }
  if (first_with(replies, Outcome::silent) != nullptr) {
    return {{.status = Status::timeout,
             .symptom = "a rank never returns",
             .detail = account_of(replies),
             .origin = whereabouts_of(replies)},
            true};
  }
  return judge_values(plan, replies, is_known);
}

}  // namespace

Verdict judge(const Plan& plan, const std::vector<Reply>& replies, const SignTest& is_known) {
  Verdict verdict = judge_outcomes(plan, replies, is_known);
  if (const TwinCheck* twin = twin_check_of(plan)) verdict.result.judged = twin->by_bits ? "bits" : "bound";
  for (const Reply& reply : replies) {
    if (reply.spoils_group || (reply.leaves_messages && verdict.result.status != Status::pass))
      verdict.spoils_group = true;
  }
  return verdict;
}

}  // namespace rankdiff
