// The module tree of a `names` case.
#pragma once

#include "cases/core/suite.h"
#include "reference/modules/module.h"

namespace rankdiff {

// Those of the key `wrapper` or `inner`, the innermost first.
std::vector<Wrapper> wrappers_of(const Case& c, std::string_view key);
bool uses_wrapper(const Case& c, Wrapper wrapper);

// W4 and W5: if so, both sides sort the names.
bool order_is_open(const Case& c);

// With its wrappers. The identities of its tensors count up from 0. The tree depends only on the keys that
// describe it, so that a case keeps it when a wrapper is dropped.
Module tree_of(const Case& c);

// Each tensor of a tree, by its identity.
std::vector<Tensor> tensors_of(const Module& root);

}  // namespace rankdiff
