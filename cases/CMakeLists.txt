rankdiff_library(cases
  SOURCES backend.cpp catalog.cpp inputs.cpp keys.cpp neighbours.cpp notation.cpp selection.cpp storage.cpp suite.cpp
          tiers.cpp
          cast/inputs.cpp cast/suite.cpp
          collective/exchange.cpp collective/operations.cpp collective/plan.cpp collective/refusals.cpp
          collective/space.cpp collective/suite.cpp
          distribute/suite.cpp from_local/suite.cpp local_map/suite.cpp redistribute/suite.cpp to_local/suite.cpp
          dtensor/factors.cpp dtensor/keys.cpp dtensor/scene.cpp dtensor/variations.cpp
          float8_linear/inputs.cpp float8_linear/plan.cpp float8_linear/space.cpp float8_linear/suite.cpp
          local_matmul/suite.cpp nccl/plan.cpp nccl/space.cpp nccl/suite.cpp scaled_mm/suite.cpp user/suite.cpp
          fsdp/plan.cpp fsdp/space.cpp fsdp/suite.cpp names/holding.cpp names/space.cpp names/suite.cpp names/tree.cpp
          known/audit.cpp known/defects.cpp known/entries.cpp
          space/factors.cpp space/pairwise.cpp space/search.cpp space/space.cpp
  USES rankdiff::kernels rankdiff::reference rankdiff::model
  PRIVATE tomlplusplus::tomlplusplus
  TESTS cast/inputs_test.cpp catalog_test.cpp float8_linear/plan_test.cpp inputs_test.cpp known/defects_test.cpp nccl/plan_test.cpp
        fsdp/plan_test.cpp neighbours_test.cpp selection_test.cpp space/space_test.cpp storage_test.cpp)
rankdiff_embed(rankdiff_cases known_defect_files known/paddle.toml known/torch.toml)
