#include "reports/writers/torch_words.h"

#include <regex>

#include "cases/model/text.h"

namespace rankdiff {
namespace {

std::string as_tuple(const std::string& shape) {
  const Strings extents = split(shape, 'x');
  return "(" + join(extents, ", ") + (extents.size() == 1 ? ",)" : ")");
}

}  // namespace

std::string in_torch_words(const std::string& text) {
  static const std::vector<std::pair<std::regex, std::string>> rewrites = [] {
    const std::vector<std::pair<const char*, const char*>> table = {
        {R"(^[A-Z]\d+: )", ""},
        {R"(\bgroup=raw\b(?!\|))", "the group is a backend object such as ProcessGroupGloo"},
        {R"(\blayout=strided\b(?!\|))", "the tensor is a strided view"},
        {R"(\border=1\b(?!\|))", "the backward runs"},
        {R"(\border=2\b(?!\|))", "the double backward runs"},
        {R"(\bform=inplace\b(?!\|))", "it works in place"},
        {R"(\bform=out\b(?!\|))", "it is given out="},
        {R"(\basync=1\b)", "async_op=True"},
        {R"(\bcompile=(aot_eager|inductor)\b(?!\|))", "it runs under torch.compile with $1"},
        {R"(\bwrapper=ddp\b(?!\|))", "the model is in DistributedDataParallel"},
        {R"(\bwrapper=fsdp1\b(?!\|))", "the model is in FullyShardedDataParallel"},
        {R"(\bwrapper=fully_shard\b(?!\|))", "the model is under fully_shard"},
        {R"(\bworld(>?<?=))", "world_size$1"},
        {R"(^operator )", "A DTensor operator "},
        {R"(^sequence )", "A sequence of DTensor operators "},
        {R"(^train )", "Training "},
        {R"(\bthe twin\b)", "a single process"},
        {R"(\bSS(\d)x(\d+)\b)", "_StridedShard($1, split_factor=$2)"},
        {R"(\bS(\d)\b)", "Shard($1)"},
        {R"(\bR\b)", "Replicate()"},
        {R"(\bPprod\b)", "Partial(product)"},
        {R"(\bP(sum|avg|max|min)\b)", "Partial($1)"},
        {R"(\bf(16|32|64)\b)", "torch.float$1"},
        {R"(\bbf16\b)", "torch.bfloat16"},
        {R"(\bi(8|16|32|64)\b)", "torch.int$1"},
        {R"(\bu(8|32|64)\b)", "torch.uint$1"},
        {R"(\bc64\b)", "torch.complex64"},
        {R"(\b(e4m3fn|e4m3fnuz|e5m2|e5m2fnuz)\b)", "torch.float8_$1"}};
    return std::vector<std::pair<std::regex, std::string>>(table.begin(), table.end());
  }();
  static const std::regex shapes(R"(has shape ([\dx]+), not ([\dx]+)$)");
  Strings lines = split(text, '\n');
  for (std::string& line : lines) {
    for (const auto& [pattern, words] : rewrites) line = std::regex_replace(line, pattern, words);
    if (std::smatch found; std::regex_search(line, found, shapes))
      line = found.prefix().str() + "has shape " + as_tuple(found[1]) + ", not " + as_tuple(found[2]);
  }
  return join(lines, "\n");
}

}  // namespace rankdiff
