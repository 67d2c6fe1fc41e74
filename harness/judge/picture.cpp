#include "harness/judge/picture.h"

#include "cases/core/notation.h"
#include "harness/judge/compare.h"
#include "harness/judge/diagnosis.h"
#include "harness/judge/elements.h"

namespace rankdiff {
namespace {

constexpr std::int64_t kSide = 8;  // of the window
constexpr std::size_t kMostPanels = 16;

std::string index_of_row(const Shape& shape, std::int64_t row) {
  Indices index(shape.empty() ? 0 : shape.size() - 1);
  for (std::size_t dim = index.size(); dim-- > 0; row /= shape[dim]) index[dim] = row % shape[dim];
  return spell_list(index, ", ");
}

struct Window {
  Excerpt excerpt;
  Indices positions;  // of its values, in the tensor
};

Window window_on(const Tensor& tensor, std::int64_t centre) {
  Window window{{spell(tensor.dtype), tensor.shape}};
  if (tensor.elements.empty()) return window;
  const std::int64_t columns = tensor.shape.empty() ? 1 : tensor.shape.back();
  const std::int64_t rows = std::ssize(tensor.elements) / columns;
  const auto start = [](std::int64_t wanted, std::int64_t extent) {
    return wanted < kSide ? 0 : std::min(wanted - 2, extent - kSide);
  };
  const std::int64_t top = start(centre / columns, rows);
  const std::int64_t left = window.excerpt.first_column = start(centre % columns, columns);
  for (std::int64_t row = top; row < std::min(rows, top + kSide); ++row) {
    window.excerpt.rows.push_back(index_of_row(tensor.shape, row));
    for (std::int64_t column = left; column < std::min(columns, left + kSide); ++column) {
      window.positions.push_back(row * columns + column);
      window.excerpt.values.push_back(spell_element(tensor.dtype, tensor.elements[window.positions.back()]));
    }
  }
  return window;
}

Panel panel_of(const Compared& compared) {
  const auto& [where, actual, expected] = compared;
  const Tensor& right = expected.alternatives.at(0);
  const bool alike = actual.dtype == right.dtype && actual.shape == right.shape;
  const Indices wrong = alike ? wrong_elements(actual, expected) : Indices();
  const std::int64_t centre = wrong.empty() ? 0 : wrong[0];
  const Window window = window_on(actual, centre);
  Panel panel{where.substr(0, where.find_last_not_of(',') + 1), window_on(right, centre).excerpt,
              window.excerpt, wrong.size()};
  for (std::size_t i = 0; alike && i < window.positions.size(); ++i) {
    if (std::ranges::binary_search(wrong, window.positions[i])) {
      panel.marks.push_back(i);
    } else {
      panel.expected.values[i] = panel.actual.values[i];  // of several legal values, the one that it took
    }
  }
  return panel;
}

bool is_right(const Panel& panel) {
  return panel.differing == 0 && panel.actual.dtype == panel.expected.dtype &&
         panel.actual.shape == panel.expected.shape;
}

}  // namespace

Picture draw_picture(const Plan& plan, const std::vector<Reply>& replies) {
  Picture picture;
  for (const Compared& compared : comparisons_of_wrong_tensor(plan, replies))
    picture.push_back(panel_of(compared));
  if (picture.size() > kMostPanels) {
    std::stable_partition(picture.begin(), picture.end(),
                          [](const Panel& panel) { return !is_right(panel); });
    picture.resize(kMostPanels);
  }
  return picture;
}

}  // namespace rankdiff
