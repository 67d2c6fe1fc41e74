#include "cases/model/movement.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace rankdiff {
namespace {

// Each number is held against its own size, or against the median where it is smaller than that.
double relative_move(const std::vector<double>& before, const std::vector<double>& after) {
  std::vector<double> sizes;
  for (std::size_t i = 1; i < before.size(); ++i) {  // the first is the largest magnitude
    if (before[i] != 0) sizes.push_back(std::abs(before[i]));
  }
  if (sizes.empty()) return before == after ? 0 : 1;
  const auto middle = sizes.begin() + (std::ssize(sizes) - 1) / 2;
  std::ranges::nth_element(sizes, middle);
  double most = 0;
  for (std::size_t i = 0; i < std::min(before.size(), after.size()); ++i)
    most = std::max(most, std::abs(after[i] - before[i]) / std::max(std::abs(before[i]), *middle));
  return most;
}

struct ValueMove {
  Moved move = Moved::noise;
  double size = 0;

  [[nodiscard]] bool exceeds(const ValueMove& other) const {
    return move != other.move ? move > other.move : size > other.size;
  }
  [[nodiscard]] std::string in_words() const {
    if (move == Moved::not_finite) return "it has new NaNs or infinities";
    if (move == Moved::form) return "it has another shape or type";
    if (size == 0 && move == Moved::large) return "it is another value";
    return fmt::format("it moved by {:.2g} of its size, which is {}", size,
                       move == Moved::noise ? "noise" : "more than noise");
  }
};

ValueMove move_of(const Sketch& before, const Sketch& after) {
  if (before.not_finite != after.not_finite)
    return {after.not_finite.empty() ? Moved::large : Moved::not_finite};
  if (before.form != after.form) return {Moved::form};
  const double size = relative_move(before.numbers, after.numbers);
  return {after.noise > 0 && size <= after.noise ? Moved::noise : Moved::large, size};
}

// A line of `returned` is a name, a tab and the value.
std::string name_in(const std::string& line) { return line.substr(0, line.find('\t')); }

std::string change_in_words(const std::string& old, const std::string& now) {
  return name_in(old) == name_in(now)
             ? fmt::format("{} was {}, and is {}", name_in(old), split(old, '\t').back(),
                           split(now, '\t').back())
             : fmt::format("it returns {} in place of {}", name_in(now), name_in(old));
}

}  // namespace

Movement movement_between(const Result& before, const Result& after) {
  const auto is_sketched = [](const Result& pass) { return pass.sketches.size() == pass.returned.size(); };
  if (!is_sketched(before) || !is_sketched(after) ||
      !std::ranges::equal(before.returned, after.returned, {}, name_in, name_in)) {
    const auto [old, now] = std::ranges::mismatch(before.returned, after.returned);
    const bool is_shown = old != before.returned.end() && now != after.returned.end();
    return {is_sketched(before) ? Moved::form : Moved::large,
            is_shown ? change_in_words(*old, *now) : "it returns other values, or another number of them"};
  }
  std::optional<std::pair<ValueMove, std::size_t>> worst;
  std::size_t changed = 0;
  std::size_t beyond_noise = 0;
  for (std::size_t i = 0; i < after.returned.size(); ++i) {
    if (before.returned[i] == after.returned[i]) continue;
    const ValueMove move = move_of(before.sketches[i], after.sketches[i]);
    ++changed;
    beyond_noise += move.move != Moved::noise ? 1 : 0;
    if (!worst || move.exceeds(worst->first)) worst = {move, i};
  }
  // Only a case of the user's own keeps values, and a parity case only its losses.
  if (!worst)
    return {Moved::noise,
            after.returned.empty() ? "other bits" : "some bits differ, and the loss is the same"};
  const auto& [move, at] = *worst;
  return {move.move, change_in_words(before.returned[at], after.returned[at]) + "; " + move.in_words(),
          fmt::format("{} of its {} changed, {}", changed, counted(after.returned.size(), "value"),
                      beyond_noise == 0 ? fmt::format("by at most {:.2g} of their size", move.size)
                                        : fmt::format("{} by more than noise", beyond_noise))};
}

bool was_edited(const Result& before, const Result& after) {
  return !before.source.empty() && !after.source.empty() && before.source != after.source;
}

bool has_moved_too_far(const Result& before, const Result& after) {
  if (!after.judged.empty()) return false;  // it has an oracle of its own
  const Moved worst = movement_between(before, after).worst;
  if (was_edited(before, after) || !before.flaky.empty() || !after.flaky.empty())
    return worst == Moved::not_finite;
  return worst != Moved::noise || !after.allows_noise;
}

}  // namespace rankdiff
