rankdiff_library(store FOLDER store USES rankdiff::model PRIVATE nlohmann_json::nlohmann_json)
rankdiff_library(analysis FOLDER analysis USES rankdiff::store)
rankdiff_library(writers FOLDER writers USES rankdiff::analysis PRIVATE nlohmann_json::nlohmann_json pugixml::pugixml)
rankdiff_library(dashboard FOLDER dashboard USES rankdiff::writers PRIVATE nlohmann_json::nlohmann_json)
rankdiff_tests(reports USES rankdiff::dashboard)

find_file(RANKDIFF_CHART_JS NAMES chart.umd.js chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
          DOC "Chart.js 3 or 4, built for a script tag; Debian's package is libjs-chart.js")
rankdiff_embed(rankdiff_dashboard chart_files ${RANKDIFF_CHART_JS})
file(GLOB dashboard CONFIGURE_DEPENDS dashboard/scripts/*.js dashboard/styles/*.css)
rankdiff_embed(rankdiff_dashboard dashboard_files dashboard/page.html ${dashboard})
