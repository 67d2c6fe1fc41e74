// Keys, checks and traits that the DTensor suites share.
#pragma once

#include "cases/core/keys.h"

namespace rankdiff {

std::vector<Key> mesh_keys();    // mesh, ranks, flatten
std::vector<Key> tensor_keys();  // mesh, ranks, flatten, shape, dtype

// Defaults: Shard(0) on every mesh dimension (Replicate for a scalar); Replicate on every one; the same as
// another key; where the gradient of another key's placements lies.
Key sharded_key(std::string name);
Key replicated_key(std::string name);
Key key_like(std::string name, std::string other);
Key gradient_key(std::string name, std::string other);

Mesh mesh_of(const Case& c);

// Checks what the suites have in common. Placements under `fed` describe tensors that are built for the
// call, so they must fit the shape; those under `asked` only need the right length.
void validate_tensor_case(const Case& c, const Strings& fed, const Strings& asked = {});

// Whether two placements give every rank the same region.
bool shards_alike(const Placements& a, const Placements& b, std::size_t ndim);

// A change of placements that a case calls for, in its forward or a backward.
struct Move {
  Placements from;
  Placements to;
};

// What the placements under these keys, and the moves, have among them. docs/cases.md lists the traits.
Traits tensor_traits(const Case& c, const Strings& keys, const std::vector<Move>& moves);
std::map<std::string, std::string> tensor_trait_phrases();

}  // namespace rankdiff
