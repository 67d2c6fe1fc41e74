#include "matrix/builds/build_spec.h"

#include <gmock/gmock.h>

#include "cases/model/testing.h"
#include "matrix/builds/newest.h"
#include "matrix/os/process.h"

namespace rankdiff {
namespace {

using testing::HasSubstr;

TEST(BuildSpec, SplitsPackagesOptionsAndPython) {
  const BuildSpec spec =
      parse_build_spec("torch==2.13.0  torchao python=3.12 --pre --find-links=wheels", "/base");
  EXPECT_EQ(spec.packages, (Strings{"torch==2.13.0", "torchao"}));
  EXPECT_EQ(spec.options, (Strings{"--pre", "--find-links", "/base/wheels"}));
  EXPECT_EQ(spec.python, "3.12");
  EXPECT_TRUE(parse_build_spec("conda:pytorch==2.13.0", ".").conda);
}

TEST(BuildSpec, NamesWhatIsWrong) {
  EXPECT_THAT(complaint_of([] { parse_build_spec("conda:", "."); }), HasSubstr("names no package"));
  EXPECT_THAT(complaint_of([] { parse_build_spec("2.13.0", "."); }), HasSubstr("neither a requirement"));
  EXPECT_THAT(complaint_of([] { parse_build_spec("torch --target /", "."); }),
              HasSubstr("unknown option '--target'"));
  EXPECT_THAT(complaint_of([] { parse_build_spec("gone.whl", "."); }), HasSubstr("no wheel 'gone.whl'"));
}

TEST(BuildSpec, NeverShowsCredentials) {
  EXPECT_EQ(parse_build_spec("torch --index-url https://user:p@ss@example.invalid/a@b", ".").text(),
            "torch --index-url https://example.invalid/a@b");
}

TEST(BuildSpec, ARebuiltWheelIsAnotherBuild) {
  const TemporaryFolder folder;
  write_file(folder.path() / "my torch.whl", "one");
  const BuildSpec spec = parse_build_spec("my torch.whl", folder.path());
  const std::string before = spec.folder_name();
  EXPECT_EQ(spec.folder_name(), before);
  write_file(folder.path() / "my torch.whl", "two");
  EXPECT_NE(spec.folder_name(), before);
}

TEST(BuildSpec, EachRequirementThatFollowsItsSourceIsLookedUpThere) {
  const auto versions_of = [](const BuildSpec& source) {
    if (source.conda) return Strings{"2.9.1", "2.14.1", "2.15.0rc1"};
    return contains(source.options, "--pre") ? Strings{"0.19.0", "0.19.0.dev9+cpu", "0.19.0.dev10+cpu"}
                                             : Strings{"0.18.0"};
  };
  const auto pinned = [&](const char* text) {
    return with_newest(parse_build_spec(text, "."), versions_of).text();
  };
  EXPECT_EQ(pinned("conda:pytorch@latest numpy pip:torchao@nightly"),
            "conda:pytorch==2.14.1 numpy pip:torchao==0.19.0.dev10");
  EXPECT_EQ(pinned("torchao[dev]@latest"), "torchao[dev]==0.18.0");
  EXPECT_THROW(pinned("conda:pytorch@nightly"), RunError);
}

TEST(BuildSpec, AWheelOnTopOfCondaIsFoundAndWatchedLikeAnyOther) {
  const TemporaryFolder folder;
  write_file(folder.path() / "ao.whl", "one");
  const BuildSpec spec = parse_build_spec("conda:pytorch pip:ao.whl", folder.path());
  EXPECT_EQ(spec.wheels, Strings{(folder.path() / "ao.whl").string()});
  const std::string before = spec.folder_name();
  write_file(folder.path() / "ao.whl", "two");
  EXPECT_NE(spec.folder_name(), before);
  EXPECT_THAT(complaint_of([] { parse_build_spec("conda:pytorch pip:gone.whl", "."); }),
              HasSubstr("no wheel"));
}

TEST(BuildSpec, ATildeIsTheHomeFolder) {
  EXPECT_EQ(parse_build_spec("torch --find-links ~/wheels", "/base").options.back(),
            (fs::path(variable("HOME")) / "wheels").string());
}

}  // namespace
}  // namespace rankdiff
