rankdiff_library(reports
  SOURCES analysis.cpp blame.cpp clusters.cpp grouping.cpp layers.cpp separation.cpp verdict.cpp wording.cpp
          annotations.cpp badge.cpp bug_report.cpp entries.cpp markdown.cpp summary.cpp tally.cpp terminal.cpp junit.cpp
          draft.cpp merge.cpp phrasebook.cpp results.cpp run.cpp sarif.cpp site.cpp store.cpp stored_json.cpp trend.cpp
          dashboard/page.cpp dashboard/result_table.cpp dashboard/run_data.cpp
  USES rankdiff::model
  PRIVATE nlohmann_json::nlohmann_json pugixml::pugixml
  TESTS analysis_test.cpp ci_formats_test.cpp grouping_test.cpp merge_test.cpp results_test.cpp store_test.cpp)

find_file(RANKDIFF_CHART_JS NAMES chart.umd.js chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
          DOC "Chart.js 3 or 4, built for a script tag; Debian's package is libjs-chart.js")
rankdiff_embed(rankdiff_reports chart_files ${RANKDIFF_CHART_JS})
file(GLOB dashboard CONFIGURE_DEPENDS dashboard/scripts/*.js dashboard/styles/*.css)
rankdiff_embed(rankdiff_reports dashboard_files dashboard/page.html ${dashboard})
