// Lays what the ranks hold of a tensor beside the same elements of the whole model's tensor (rule U5).
#pragma once

#include "harness/judge/reply.h"

namespace rankdiff {

struct Numbers {
  DType dtype = DType::f32;
  Shape shape;
  std::vector<double> values;
};

// Nothing unless it is a tensor that can be read.
std::optional<Numbers> numbers_in(const Value& value);

// What one rank holds. The terms of a Partial are already added up.
struct Piece {
  int rank = 0;
  Numbers held;
  Shape outer;    // the shape of its DTensor, or else its own
  Region region;  // within that
};

// Of the ranks that report the name. None if one of them cannot be read.
std::vector<Piece> pieces_of(const std::vector<Reply>& replies, const std::string& name);

struct AlignedPiece {
  int rank = 0;
  Region region;  // within the whole tensor
  std::vector<double> actual;
  std::vector<double> expected;
};
using Alignment = std::vector<AlignedPiece>;

AlignedPiece align(const Piece& piece, const Numbers& whole, Region region);

// A plain tensor does not say how it is split. These are all the ways, in even chunks over the dimensions of
// the mesh, that give the pieces their shapes.
std::vector<Placements> splits_that_fit(const std::vector<Piece>& pieces, const Shape& whole,
                                        const Mesh& mesh);
Alignment align_by(const Placements& split, const std::vector<Piece>& pieces, const Numbers& whole,
                   const Mesh& mesh);

// Where a piece of a parameter lies, going by its values: it may be any slices along one dimension.
std::optional<Region> region_by_values(const Piece& piece, const Numbers& whole);

// Each piece becomes the sum over these mesh dimensions. Nothing unless the terms have the same region.
std::optional<Alignment> summed_over(const Alignment& alignment, const Mesh& mesh,
                                     const std::vector<int>& dims);
Alignment scaled(Alignment alignment, double factor);

// The norm of the numbers, leaving out those that stand for infinities, as in a mask.
double norm_of(const std::vector<double>& numbers);
// The norm of the difference. A NaN or an infinity in the wrong place makes it infinite.
double error_of(const AlignedPiece& piece);
// The same over the whole tensor, taking the worst of each set of replicas.
double error_of(const Alignment& alignment);

// Those whose bits differ from another's that holds the same elements.
std::vector<int> disagreeing_replicas(const Alignment& alignment);

}  // namespace rankdiff
