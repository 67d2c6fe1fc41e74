# Tests the latest release and the latest nightly of torch, and publishes the dashboard on GitHub Pages.
# docs/nightly.md says what to set up, and what to change in another repository.
name: Nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: rankdiff-nightly # each night starts from the history that the one before saved

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    outputs:
      site: ${{ steps.site.outputs.artifact_id }}
    steps:
      - uses: actions/checkout@v4
      - id: rankdiff
        uses: ./
        with:
          # GitHub prints a step's inputs, and masks only secrets. So a URL with a token must be a secret.
          builds: |
            release=torch@latest --index-url ${{ secrets.TORCH_RELEASE_INDEX || vars.TORCH_RELEASE_INDEX }}
            nightly=torch@nightly --index-url ${{ secrets.TORCH_NIGHTLY_INDEX || vars.TORCH_NIGHTLY_INDEX }}
          history: rankdiff-history
          args: --tier nightly --no-gate nightly --keep 30
      - id: site
        if: ${{ !cancelled() && steps.rankdiff.outputs.dashboard != '' }}
        uses: actions/upload-pages-artifact@v3
        with:
          path: ${{ steps.rankdiff.outputs.dashboard }}

  publish: # after a broken night too
    needs: test
    if: ${{ !cancelled() && needs.test.outputs.site != '' }}
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4
