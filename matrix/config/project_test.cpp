#include "matrix/config/project.h"

#include <gtest/gtest.h>

#include "matrix/builds/newest.h"
#include "matrix/config/config.h"

namespace rankdiff {
namespace {

class InAProject : public testing::Test {
 protected:
  void put(const std::string& name, const std::string& text) {
    fs::create_directories((folder_.path() / name).parent_path());
    write_file(folder_.path() / name, text);
  }

  Config initialised() {
    put("rankdiff.toml", config_for(look_at(folder_.path())));
    return read_config(folder_.path() / "rankdiff.toml");
  }

  TemporaryFolder folder_;
};

TEST_F(InAProject, ItsEnvironmentSourcesAndCasesAreFound) {
  put(".venv/bin/python", "");
  put(".venv/lib/python3.12/site-packages/torch/version.py", "import torch\n");
  put("my \"lib\"/deep/model.py",
      "\xef\xbb\xbf"
      "from torch.nn import Linear\r\n");
  put("fix.py", "import torch.distributed as dist\ndist.all_reduce = mine\n");
  put("settings.py", "import torch\ntorch.backends.cudnn.benchmark = True\n");
  put("docs/conf.py", "import torchvision\n");
  put("checks.py", "import rankdiff\n@rankdiff.case(mesh=2)\ndef f(rank, mesh, device): ...\n");
  EXPECT_EQ(look_at(folder_.path()).sources, (Strings{"fix.py", "my \"lib\"", "settings.py"}));
  EXPECT_EQ(look_at(folder_.path()).patches, Strings{"fix.py"});
  const Config config = initialised();
  EXPECT_EQ(config.sources.at(1), folder_.path() / "my \"lib\"");
  EXPECT_EQ(config.code.cases, Strings{folder_.path() / "checks.py"});
  EXPECT_EQ(config.code.patches, Strings{}) << "a guess must not run the user's code";
  EXPECT_EQ(config.builds.at(0).python, folder_.path() / ".venv/bin/python");
}

TEST_F(InAProject, WithoutAnEnvironmentItsPinIsTheTrustedBuild) {
  put("pyproject.toml", "# torch==1.0.0\ndependencies = [\"pytorch-lightning==2.0.0\", \"torch~=2.12.1\"]\n");
  put("train.py", "import torchao\n");
  Project project = look_at(folder_.path());
  project.python.clear();  // the test may run in an environment with torch
  EXPECT_TRUE(mentions(config_for(project),
                       "spec = \"torch==2.12.1 torchao\"*spec = \"torch@latest torchao@latest\""));
}

TEST_F(InAProject, ALowerBoundIsNoPinButALockFileIs) {
  put("requirements.txt", "torch>=2.1\n");
  put("pyproject.toml", "dependencies = [\"torch~=2.1\"]\n");
  EXPECT_EQ(look_at(folder_.path()).pinned, "");
  put("uv.lock",
      "[[package]]\r\nname = \"torchao\"\r\nversion = \"0.18.0\"\r\n\r\n"
      "[[package]]\r\nname = \"torch\"\r\nversion = \"2.13.0+cpu\"\r\n");
  EXPECT_EQ(look_at(folder_.path()).pinned, "2.13.0");
}

TEST_F(InAProject, AnEmptyOneStillGetsACandidateThatFollowsTheLatestRelease) {
  const Config config = initialised();
  EXPECT_TRUE(follows_its_source(config.builds.back().spec.value_or(BuildSpec{})));
  EXPECT_TRUE(config.requirements.empty());
}

TEST_F(InAProject, TheFilesThatListItsPackagesAreItsRequirements) {
  put("requirements.txt", "transformers\n");
  put("pyproject.toml", "[tool.ruff]\nline-length = 100\n");
  EXPECT_EQ(initialised().requirements.files, Strings{folder_.path() / "requirements.txt"});
  for (const char* text :
       {"[project]\ndependencies = [\n'accelerate',\n]", "project.dynamic = ['dependencies']"}) {
    put("pyproject.toml", text);
    EXPECT_EQ(look_at(folder_.path()).requirements, (Strings{"requirements.txt", "pyproject.toml"})) << text;
  }
}

}  // namespace
}  // namespace rankdiff
