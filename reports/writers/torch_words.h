// rankdiff's short notation, as torch's own users write it.
#pragma once

#include <string>

namespace rankdiff {

// "a=S0 and dtype=bf16" becomes "a=Shard(0) and dtype=torch.bfloat16", and "shape 1x3" becomes "shape (1,
// 3)". The number of a rule at the start of a line goes. It is for rankdiff's own sentences, not for a
// traceback.
std::string in_torch_words(const std::string& text);

}  // namespace rankdiff
