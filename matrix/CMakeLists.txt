rankdiff_library(matrix FOLDER .
  USES rankdiff::model
  PRIVATE Boost::filesystem nlohmann_json::nlohmann_json Threads::Threads tomlplusplus::tomlplusplus)
rankdiff_embed(rankdiff_matrix inventory_files builds/rankdiff_inventory.py)
rankdiff_tests(matrix USES rankdiff::matrix)
