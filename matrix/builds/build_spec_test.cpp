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

TEST(BuildSpec, ShowsOnlyTheSchemeAndHostOfAUrl) {
  const std::map<std::string, std::string> shown = {
      {"https://user:p@ss@example.invalid", "https://example.invalid"},
      {"https://TOKEN@example.invalid:8443/simple", "https://example.invalid:8443/..."},
      {"https://example.invalid/TOKEN/simple", "https://example.invalid/..."},
      {"https://example.invalid?key=TOKEN", "https://example.invalid/..."},
      {"https://user:TOK/EN@example.invalid/simple", "https://..."},
      {"https://user:123#TOKEN@example.invalid", "https://..."},
      {"file:///srv/TOKEN/simple", "file://..."},
      {"user:TOKEN@example.invalid/simple", "..."}};
  for (const auto& [url, printable] : shown) {
    EXPECT_EQ(parse_build_spec("torch --index-url=" + url, ".").text(), "torch --index-url " + printable);
    EXPECT_EQ(with_printable_urls(printable), printable);
    EXPECT_THAT(
        complaint_of([&, &given = url] { parse_build_spec("torch --index-url " + given + " -x", "."); }),
        testing::Not(HasSubstr("TOK")));
  }
  EXPECT_THAT(
      complaint_of([] { parse_build_spec("torch --index-url https://me:TOK EN@example.invalid/", "."); }),
      testing::AllOf(HasSubstr("no space"), testing::Not(testing::ContainsRegex("TOK|EN@"))));
  const BuildSpec wheel =
      parse_build_spec("https://example.invalid/TOKEN/torch-1-py3-none-any.whl?k=TOKEN", ".");
  EXPECT_EQ(wheel.text(), "https://example.invalid/.../torch-1-py3-none-any.whl");
  EXPECT_THAT(wheel.folder_name(), testing::Not(HasSubstr("TOK")));
}

TEST(BuildSpec, OnlyTheInstallerGetsTheWholeUrls) {
  const BuildSpec spec = parse_build_spec(
      "torch --index-url https://example.invalid/TOKEN1 --extra-index-url https://example.invalid/TOKEN2",
      ".");
  const Strings urls = {spec.options.at(1), spec.options.at(3)};
  EXPECT_EQ(spec.run_or_throw({"echo", urls[0], urls[1]}, "echo"),
            "https://example.invalid/TOKEN1 https://example.invalid/TOKEN2\n");
  const char* fail = R"(echo "401 at ($0), /srv/${0##*/}; bad key '${1##*/}'"; exit 1)";
  EXPECT_EQ(spec.urls.run_installer({"sh", "-c", fail, urls[0], urls[1]}).output,
            "401 at (https://example.invalid/...), ... bad key ...");
}

TEST(BuildSpec, AnotherIndexIsAnotherBuildButAnotherPasswordIsNot) {
  const auto folder = [](const std::string& url) {
    return parse_build_spec("torch --index-url " + url, ".").folder_name();
  };
  EXPECT_NE(folder("https://example.invalid/cpu"), folder("https://example.invalid/cu130"));
  EXPECT_EQ(folder("https://me:old@example.invalid/cpu"), folder("https://me:new@example.invalid/cpu"));
}

TEST(BuildSpec, TheNewestVersionKeepsItsLocalPart) {
  const auto pinned = [](const Strings& versions, bool gpu) {
    return with_newest({.packages = {"torch@latest"}, .gpu = gpu}, [&](const BuildSpec&) { return versions; })
        .text();
  };
  EXPECT_EQ(pinned({"2.1+corp.2", "2.1+corp.1", "2.0+cpu"}, false), "torch==2.1+corp.2");
  EXPECT_EQ(pinned({"2.1+cu130", "2.1+cpu"}, false), "torch==2.1+cpu");
  EXPECT_EQ(pinned({"2.1+cu130", "2.1+cpu"}, true), "torch==2.1+cu130");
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
            "conda:pytorch==2.14.1 numpy pip:torchao==0.19.0.dev10+cpu");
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
