#include "matrix/config/config.h"

#include <gmock/gmock.h>

#include "cases/model/testing.h"
#include "matrix/os/process.h"

namespace rankdiff {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

class ConfigFile : public testing::Test {
 protected:
  [[nodiscard]] Config read(const std::string& text) const {
    write_file(folder.path() / "rankdiff.toml", text);
    return read_config(folder.path() / "rankdiff.toml");
  }

  [[nodiscard]] std::string complaint(const std::string& text) const {
    return complaint_of([&] { validate(read(text)); });
  }

  TemporaryFolder folder;
};

TEST_F(ConfigFile, PathsStartAtTheFile) {
  write_file(folder.path() / "patch.py", "");
  const Config config = read(
      "preload = ['patch.py:apply', 'a.b:c']\nout = 'runs'\n[[build]]\npython = "
      "'env/bin/python'\n[[build]]\npython = 'python3'\n");
  EXPECT_EQ(config.code.preloads, (Strings{(folder.path() / "patch.py:apply").string(), "a.b:c"}));
  EXPECT_EQ(config.out, folder.path() / "runs");
  EXPECT_EQ(config.builds.at(0).python, folder.path() / "env/bin/python");
  EXPECT_EQ(config.builds.at(1).python, "python3");
}

TEST_F(ConfigFile, TakesWhatPeopleAndWindowsWrite) {
  const Config config = read(
      "\xef\xbb\xbf"
      "backends = 'gloo'\r\nworlds = [2, 4,]\r\ntimeout = 5\r\n");
  EXPECT_EQ(config.backends, Strings{"gloo"});
  EXPECT_EQ(config.worlds, (std::vector{2, 4}));
  EXPECT_EQ(config.timeout, 5);
}

TEST_F(ConfigFile, TakesCapitalsCommasAndTheHomeFolder) {
  const Config config = read(
      "backends = 'GLOO, Nccl'\nworlds = '2, 4'\ntier = 'Nightly '\nout = '~/my runs'\n[[build]]\npython = "
      "'~/env/python'");
  EXPECT_EQ(config.backends, (Strings{"gloo", "nccl"}));
  EXPECT_EQ(config.worlds, (std::vector{2, 4}));
  EXPECT_EQ(config.tier, "nightly");
  EXPECT_EQ(config.out, variable("HOME") + "/my runs");
  EXPECT_EQ(config.builds.at(0).python, variable("HOME") + "/env/python");
}

TEST_F(ConfigFile, TakesAListInOneStringHoweverItIsSeparated) {
  const Config config = read(
      "worlds = [1, '2 4', '6;8']\nfail_on = 'drift;\tflaky'\nselect = 'cast, redistribute/from=S0,S1 fsdp'");
  EXPECT_EQ(config.worlds, (std::vector{1, 2, 4, 6, 8}));
  EXPECT_EQ(config.fail_on, (Strings{"drift", "flaky"}));
  EXPECT_EQ(config.selectors, (Strings{"cast", "redistribute/from=S0,S1", "fsdp"}));
}

TEST_F(ConfigFile, SuggestsAWordWhoseLettersAreSwappedOrCapital) {
  EXPECT_THAT(complaint("teir = 'smoke'"), EndsWith("did you mean 'tier'?"));
  EXPECT_THAT(complaint("TIER = 'smoke'"), EndsWith("did you mean 'tier'?"));
  EXPECT_THAT(complaint("backends = 'golo'"), EndsWith("did you mean 'gloo'?"));
  EXPECT_EQ(hint("fdsp", {"cast", "fsdp"}), "did you mean 'fsdp'?");
  EXPECT_EQ(hint("dtpye", {"dim", "dtype"}), "did you mean 'dtype'?");
  EXPECT_EQ(hint("pdsf", {"cast", "fsdp"}), "use one of cast, fsdp");
}

TEST_F(ConfigFile, ABuildAddsToTheRequirementsAndOverridesTheVariables) {
  write_file(folder.path() / "my list.txt", "");
  const Config config = read(
      "requirements = ['my list.txt', 'einops>=0.8 # why']\nenv = {A = 'all', B = 2}\n"
      "[[build]]\npython = 'x'\nrequirements = '-e .'\nenv.A = 'own'\n");
  const BuildSource build = with_shared_settings(config, config.builds.at(0));
  EXPECT_EQ(build.requirements.files, Strings{folder.path() / "my list.txt"});
  EXPECT_EQ(build.requirements.lines, (Strings{"einops>=0.8", "-e ."}));
  EXPECT_EQ(build.env, (Variables{{"A", "own"}, {"B", "2"}}));
  EXPECT_TRUE(fs::equivalent(with_shared_settings(config, {}).requirements.base, folder.path()));
}

TEST_F(ConfigFile, NamesWhatIsWrongWithARequirementOrAVariableButNoValue) {
  EXPECT_THAT(complaint("requirements = 'requirments.txt'"),
              EndsWith("'requirments.txt', and there is no such file"));
  EXPECT_THAT(complaint("requirements = [1]"), HasSubstr("must be a list of requirements"));
  EXPECT_THAT(complaint("requirements = [' ']"), HasSubstr("is empty"));
  EXPECT_THAT(complaint("[[build]]\nlibrary = '.'\nrequirements = 'six'"), HasSubstr("has no Python"));
  EXPECT_THAT(complaint("env = ['A=b']"), HasSubstr("'env' must be a table"));
  EXPECT_THAT(complaint("[env]\nA = 'b'\nOFFLINE = true"),
              HasSubstr(":3: OFFLINE in 'env' must be a string"));
  EXPECT_THAT(complaint("[env]\n'A=s3cret' = ''"), HasSubstr("'A=...' in 'env' is no variable's name"));
  EXPECT_THAT(complaint("env.1A = ''"), HasSubstr("is no variable's name"));
  EXPECT_THAT(complaint("env.A = \"a\\u0000\""), HasSubstr("NUL"));
  EXPECT_THAT(complaint("[[build]]\npython = 'x'\nenv.MASTER_PORT = 1"),
              HasSubstr(":3: rankdiff sets MASTER_PORT"));
  EXPECT_THAT(complaint("[env]\nA = 'b'\ntier = 'full'"), HasSubstr(":3: 'tier' is a key of the config"));
}

TEST(BuildFlag, ASlurmTaskGetsTheLabelsAndNoSpec) {
  EXPECT_EQ(without_build_specs({"run", "--build", "new=torch --index-url https://example.invalid/TOKEN",
                                 "--python", "p", "--build=torch==2.13.0"}),
            (Strings{"run", "--build", "new=installed", "--python", "p", "--build=installed"}));
}

// Add to the samples; never change one.
TEST(ConfigSample, TheFirstFormatStillOpens) {
  const fs::path folder = RANKDIFF_SOURCE_DIR "/matrix/samples";
  const Config config = read_config(folder / "format-1.toml");
  validate(config);
  EXPECT_EQ(config.selectors, Strings{"collective/op=all_reduce"});
  EXPECT_EQ(config.cases, Strings{"cast/from=f32/to=e4m3fn"});
  EXPECT_EQ(std::tie(config.tier, config.worlds, config.seed), std::tuple("nightly", std::vector{2, 4}, 7));
  EXPECT_EQ(std::tie(config.jobs, config.timeout, config.shrink, config.strict),
            std::tuple(3, 12.5, 60, true));
  EXPECT_EQ((std::vector{config.backends, config.drivers, config.fail_on, config.code.preloads}),
            (std::vector<Strings>{{"gloo"}, {"torch"}, {"drift"}, {"mylib.patches:apply"}}));
  EXPECT_EQ(
      (Strings{config.baseline, config.out, config.known.at(0), config.waive.at(0)}),
      (Strings{folder / "runs/good", folder / "runs/next", folder / "known.toml", folder / "waivers.toml"}));
  const std::vector<BuildSource>& builds = config.builds;
  EXPECT_EQ((Strings{builds.at(0).label, builds.at(0).python}),
            (Strings{"production", "/opt/venv/bin/python"}));
  EXPECT_EQ(builds.at(1).spec.value_or(BuildSpec{}).packages, Strings{"torch==2.14.1"});
  EXPECT_EQ(builds.at(1).gate, false);
}

TEST(ConfigSample, TheFirstWithRequirementsStillOpens) {
  const Config config = read_config(RANKDIFF_SOURCE_DIR "/matrix/samples/format-1-requirements.toml");
  const BuildSource build = with_shared_settings(config, config.builds.at(0));
  EXPECT_EQ(build.requirements.lines, (Strings{"transformers>=5", "-e .", "einops"}));
  EXPECT_EQ(build.env, (Variables{{"HF_HUB_OFFLINE", "1"}, {"NCCL_DEBUG", "INFO"}}));
}

TEST_F(ConfigFile, NamesTheLineAndTheCause) {
  EXPECT_THAT(complaint("tier = 'smoke'\nbackend = ['gloo']"),
              EndsWith("rankdiff.toml:2: unknown key 'backend'; did you mean 'backends'?"));
  EXPECT_THAT(complaint("[[build]]\npyton = 'x'"),
              EndsWith(":2: unknown key 'pyton'; did you mean 'python'?"));
  EXPECT_THAT(complaint("worlds = ['two']"), EndsWith(":1: 'worlds' must be a list of whole numbers"));
  EXPECT_THAT(complaint("jobs = true"), HasSubstr("must be a whole number"));
  EXPECT_THAT(complaint("strict = 1"), HasSubstr("must be true or false"));
  EXPECT_THAT(complaint("\n[[build]]\nlabel = 'a'"),
              EndsWith(":2: a [[build]] needs either 'python' or 'spec', or else 'library'"));
  EXPECT_THAT(complaint("\n\ntier = smoke"), HasSubstr("rankdiff.toml:3: "));
  EXPECT_THAT(complaint("timeout = nan"), HasSubstr("timeout must be"));
  EXPECT_THAT(complaint("backends = ['mpi']"), HasSubstr("unknown backend 'mpi'"));
  EXPECT_THAT(complaint("[[build]]\nlabel = 'a/b'\npython = 'x'"), HasSubstr("may hold only"));
}

TEST(BuildFlag, ALabelIsNotTakenFromARequirement) {
  EXPECT_EQ(parse_build_flag("torch==2.13.0").label, "");
  EXPECT_EQ(parse_build_flag("conda:pytorch=2.13").label, "");
  EXPECT_EQ(parse_build_flag("next=torch==2.13.0").label, "next");
  EXPECT_EQ(parse_python_flag("old=/nowhere/python").python, "/nowhere/python");
  EXPECT_EQ(parse_python_flag("old=2.12/bin/python").python, "2.12/bin/python");
  EXPECT_EQ(parse_python_flag("python=/nowhere/python").label, "python");
  EXPECT_EQ(parse_build_flag("python=3.12 torch").label, "");
}

}  // namespace
}  // namespace rankdiff
