#include "harness/judge/guards.h"

#include <fmt/core.h>

#include "harness/judge/reported.h"

namespace rankdiff {
namespace {

// Whether the only guard bytes that changed are ones that a contiguous tensor in the view's place would have.
bool stays_within_dense_span(View view, const std::string& after) {
  const std::size_t width = format_of(view.dtype).bytes;
  const std::size_t span = element_count(view.shape) * width;
  if (after.size() != view.storage.size()) return false;
  view.storage.replace(view.offset * width, span, after, view.offset * width, span);
  return !damaged_guard(view, after);
}

std::optional<Problem> check_buffer(const Buffer& buffer, int rank, const std::vector<Reply>& replies) {
  const Reported held(buffer.name, replies);
  try {
    const std::optional<View>& after = held.value(rank).view;
    if (after && *after == buffer.view) return std::nullopt;
    // A buffer that was given another form and other memory has no guards left to look at.
    if (after && after->storage.size() != buffer.view.storage.size())
      require_form(held.on(rank), {after->dtype, after->shape}, buffer.view.dtype, buffer.view.shape);
    if (const std::optional<std::size_t> byte = damaged_guard(buffer.view, after ? after->storage : "")) {
      return Problem{"write outside " + stem_of(buffer.name),
                     fmt::format("M1: {} had byte {} of its storage, which is not in the tensor, overwritten",
                                 held.on(rank), *byte),
                     after && stays_within_dense_span(buffer.view, after->storage)
                         ? Strings{"strides ignored"}
                         : Strings{}};
    }
    if (!buffer.writable)
      require_equal(held.on(rank), held.local(rank, false), {{read(buffer.view).value_or(Tensor{})}});
    return std::nullopt;
  } catch (const Wrong& wrong) {
    return Problem{"changed " + stem_of(buffer.name), "M1: the call must not change it, but " + wrong.text};
  }
}

}  // namespace

std::vector<Problem> check_buffers(const Plan& plan, const std::vector<Reply>& replies) {
  std::vector<Problem> problems;
  for (int rank = 0; rank < std::ssize(replies); ++rank) {
    for (const Buffer& buffer : plan.buffers.at(rank)) {
      // A rank that raised may not have got as far as its buffers.
      if (replies[rank].outcome != Outcome::returned && !replies[rank].values.contains(buffer.name)) continue;
      if (std::optional<Problem> problem = check_buffer(buffer, rank, replies))
        problems.push_back(std::move(*problem));
    }
  }
  return problems;
}

}  // namespace rankdiff
