#include "reference/dtensor/dist_tensor.h"

#include <utility>

namespace rankdiff {
namespace {

std::int64_t term_held_by(const Mesh& mesh, const Placements& placements, int rank) {
  const Indices coordinate = coordinate_of(mesh, rank);
  std::int64_t term = 0;
  for (std::size_t i = 0; i < placements.size(); ++i) {
    if (is_partial(placements[i])) term = term * mesh.shape[i] + coordinate[i];
  }
  return term;
}

// A term that leaves `value` as it is when the two are reduced.
Tensor neutral_term(ReduceOp op, const Tensor& value) {
  if (op != ReduceOp::sum && op != ReduceOp::prod) return value;
  return filled(value.dtype, value.shape, from_integer(value.dtype, op == ReduceOp::sum ? 0 : 1));
}

}  // namespace

int term_count(const Mesh& mesh, const Placements& placements) {
  std::int64_t count = 1;
  for (std::size_t i = 0; i < placements.size(); ++i) {
    if (is_partial(placements[i])) count *= mesh.shape.at(i);
  }
  return static_cast<int>(count);
}

DistTensor from_terms(const std::vector<Tensor>& terms, const Mesh& mesh, const Placements& placements) {
  const Shape& shape = terms.at(0).shape;
  DistTensor tensor{mesh, with_positive_dims(placements, shape.size()), shape, {}};
  for (int rank = 0; rank < mesh.size(); ++rank) {
    const Tensor& term = terms.at(term_held_by(mesh, placements, rank));
    tensor.locals.push_back(take(term, region_of(shape, mesh, placements, rank)));
  }
  return tensor;
}

std::vector<Tensor> terms_of(const DistTensor& tensor) {
  const auto& [mesh, placements, shape, locals] = tensor;
  std::vector<Tensor> terms(term_count(mesh, placements), filled(tensor.dtype(), shape, 0));
  for (int rank = 0; rank < mesh.size(); ++rank) {
    put(terms[term_held_by(mesh, placements, rank)], region_of(shape, mesh, placements, rank),
        locals.at(rank));
  }
  return terms;
}

Tensor logical_value(const DistTensor& tensor) {
  std::vector<Tensor> terms = terms_of(tensor);
  for (std::size_t i = tensor.placements.size(); i-- > 0;) {
    if (const auto* partial = std::get_if<Partial>(&tensor.placements[i])) {
      std::vector<Tensor> reduced;
      for (auto first = terms.begin(); first != terms.end(); first += tensor.mesh.shape[i]) {
        reduced.push_back(reduce(partial->op, {first, first + tensor.mesh.shape[i]}));
      }
      terms = std::move(reduced);
    }
  }
  return terms.at(0);
}

DistTensor distribute(const Tensor& value, const Mesh& mesh, const Placements& placements) {
  std::vector<Tensor> terms = {value};
  for (std::size_t i = 0; i < placements.size(); ++i) {
    if (const auto* partial = std::get_if<Partial>(&placements[i])) {
      std::vector<Tensor> split;
      for (const Tensor& term : terms) {
        split.push_back(term);
        split.insert(split.end(), mesh.shape.at(i) - 1, neutral_term(partial->op, term));
      }
      terms = std::move(split);
    }
  }
  return from_terms(terms, mesh, placements);
}

DistTensor cast(DistTensor tensor, DType to) {
  for (Tensor& local : tensor.locals) local = cast(std::move(local), to);
  return tensor;
}

}  // namespace rankdiff
