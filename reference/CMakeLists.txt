rankdiff_library(reference FOLDER .)
rankdiff_tests(reference USES rankdiff::reference)
