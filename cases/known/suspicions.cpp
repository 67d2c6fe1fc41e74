#include "cases/known/suspicions.h"

#include <algorithm>

namespace rankdiff {
namespace {

struct Suspicion {
  std::string calls;
  Strings mistakes;  // conditions, of which any will do
  std::string gap;
};

const std::vector<Suspicion>& suspicions() {
  static const std::string strides = "layout=strided|transposed";
  static const std::string types = "out_dtype!=none";
  static const std::vector<Suspicion> table = {
      {"op=all_gather|reduce_scatter",
       {"invalid=size|count", types},
       "does not hold the length, sizes and type of a list against the single tensor"},
      {"op=all_gather|reduce_scatter splits=uneven",
       {strides},
       "does not check the strides of uneven pieces"},
      {"op=all_to_all",
       {"invalid=size|count", types},
       "sends and receives each tensor of the lists with its own size and type, so a rank may wait for ever"},
      {"op=all_to_all_single",
       {"invalid=size|indivisible", types},
       "takes the count and the type from the input alone, and checks neither for an even split"},
      {"op=all_to_all|all_to_all_single|send|isend|batch_isend_irecv",
       {strides},
       "only warns if a tensor that it sends or receives is not contiguous"},
      {"op=gather|scatter|reduce_scatter_tensor|reduce_scatter_single",
       {strides},
       "does not check that the tensors of this call are contiguous"},
      {"op=all_reduce_coalesced",
       {"layout=transposed"},
       "takes any dense tensor, and reduces it in the order of its memory"},
      {"op=all_gather_into_tensor_coalesced|all_gather_single_coalesced|reduce_scatter_tensor_coalesced|"
       "reduce_scatter_single_coalesced",
       {"invalid=size", types, strides},
       "checks neither the sizes, the types nor the strides of a coalesced call"}};
  return table;
}

}  // namespace

std::string what_the_source_shows(const Traits& traits) {
  const auto meets = [&](const std::string& condition) { return holds(parse_condition(condition), traits); };
  if (!meets("suite=collective backend=nccl driver=torch|libtorch")) return "";
  std::string text;
  for (const auto& [calls, mistakes, gap] : suspicions()) {
    if (meets(calls) && std::ranges::any_of(mistakes, meets))
      text += "\nA likely cause, read in the source and not yet confirmed on a GPU: ProcessGroupNCCL " + gap +
              ".";
  }
  return text;
}

}  // namespace rankdiff
