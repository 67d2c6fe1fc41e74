#include "matrix/builds/requirements.h"

#include <gtest/gtest.h>

namespace rankdiff {
namespace {

class RequirementEntries : public testing::Test {
 protected:
  void put(const std::string& name, const std::string& text) {
    fs::create_directories((base_ / name).parent_path());
    write_file(base_ / name, text);
  }

  TemporaryFolder folder_;
  fs::path base_ = fs::canonical(folder_.path());
};

TEST_F(RequirementEntries, AFileIsToldFromAPackage) {
  for (const char* name : {"a.txt", "prod.lock", "dev", "black", "x-1-py3-none-any.whl"}) put(name, "");
  const Requirements requirements =
      parse_requirements({"a.txt", "--requirement=prod.lock", "-rdev", "black", "x-1-py3-none-any.whl",
                          "ruamel.yaml\r\n# and\r\nsix"},
                         base_);
  EXPECT_EQ(requirements.files, (Strings{base_ / "a.txt", base_ / "prod.lock", base_ / "dev"}));
  EXPECT_EQ(requirements.lines, (Strings{"black", "x-1-py3-none-any.whl", "ruamel.yaml", "six"}));
}

TEST_F(RequirementEntries, EveryFileThatDecidesWhatIsInstalledIsFound) {
  put("lists/all.txt", "\xef\xbb\xbf-r more of it.txt  # why\r\n-e .[train]\r\n# -r unused.txt\r\n");
  put("lists/more of it.txt", std::string("\xff\xfe-\0c\0 \0p\0\n\0", 12));
  put("lists/p", "-r all.txt\n");
  put("lists/unused.txt", "");
  put("pyproject.toml", "readme = 'README.md'\ndependencies = {file = ['core.in']}\n");
  put("core.in", "");
  put("README.md", "");
  Strings found;
  for (const auto& [file, text] : files_behind(parse_requirements({"lists/all.txt"}, base_)))
    found.push_back(file.lexically_relative(base_));
  EXPECT_EQ(found,
            (Strings{"core.in", "lists/all.txt", "lists/more of it.txt", "lists/p", "pyproject.toml"}));
}

}  // namespace
}  // namespace rankdiff
