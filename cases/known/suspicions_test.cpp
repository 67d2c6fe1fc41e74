#include "cases/known/suspicions.h"

#include <gmock/gmock.h>

#include "cases/model/cell.h"
#include "cases/suites/catalog.h"

namespace rankdiff {
namespace {

std::string source_note(const std::string& settings, const char* driver = "torch",
                        const char* backend = "nccl") {
  return what_the_source_shows(
      Cell{{}, driver, backend}.with_traits(parse_case("collective/" + settings).traits()));
}

TEST(Suspicions, NameTheCheckThatProcessGroupNcclLacks) {
  for (const auto& [settings, words] :
       {std::pair{"op=all_gather/invalid=count", "the length"},
        {"op=reduce_scatter/splits=uneven/layout=strided", "uneven pieces"},
        {"op=all_to_all/invalid=size", "wait for ever"},
        {"op=all_to_all_single/out_dtype=bf16", "from the input alone"},
        {"op=send/layout=strided", "only warns"},
        {"op=scatter/shape=5x3/layout=transposed", "are contiguous"},
        {"op=all_reduce_coalesced/shape=5x3/layout=transposed", "order of its memory"},
        {"op=reduce_scatter_single_coalesced/entry=method/invalid=size", "a coalesced call"}}) {
    EXPECT_THAT(source_note(settings), testing::HasSubstr(words));
    EXPECT_EQ(source_note(settings, "libtorch"), source_note(settings));
    EXPECT_EQ(source_note(settings, "torch", "gloo") + source_note(settings, "paddle"), "");
  }
}

TEST(Suspicions, SayNothingOfACallThatIsPlainOrIsChecked) {
  for (const char* settings :
       {"op=all_to_all", "op=all_reduce/layout=strided", "op=all_gather_into_tensor/invalid=size"})
    EXPECT_EQ(source_note(settings), "") << settings;
}

}  // namespace
}  // namespace rankdiff
