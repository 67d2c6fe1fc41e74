// A set of numbers, as a union of intervals, with arithmetic that gives a superset of every possible result.
#pragma once

#include <utility>
#include <vector>

namespace rankdiff {

class Intervals {
 public:
  // The numbers within this relative error of the points.
  Intervals(const std::vector<double>& points, double error);

  // Every sum, or product, of a number of each set, rounded with this relative error.
  [[nodiscard]] Intervals combined(const Intervals& other, bool multiply, double error) const;

  // Whether the set has a number within `distance` of `value`.
  [[nodiscard]] bool reaches(double value, double distance) const;
  [[nodiscard]] double largest_magnitude() const;

 private:
  using Parts = std::vector<std::pair<double, double>>;

  explicit Intervals(Parts parts);
  [[nodiscard]] Parts coarsened() const;

  Parts parts_;  // ascending and disjoint
};

}  // namespace rankdiff
