# Tests the latest release and the latest nightly of torch in a scheduled pipeline, and publishes the dashboard on
# GitLab Pages. Set these CI/CD variables:
#   RANKDIFF_WHEEL                              the URL of a wheel of rankdiff, built as docs/usage.md says
#   TORCH_RELEASE_INDEX, TORCH_NIGHTLY_INDEX    the indexes of PyTorch's CPU builds
stages: [test, deploy]

workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web"

rankdiff:
  stage: test
  image: python:3.12-bookworm
  timeout: 2h
  resource_group: rankdiff-history
  cache:
    key: rankdiff-history
    paths: [rankdiff-history]
    when: always
  before_script:
    - rm -f rankdiff-history/latest
    - pip install "$RANKDIFF_WHEEL"
  script:
    - >
      rankdiff run --tier nightly --history rankdiff-history --keep 30
      --build "release=torch@latest --index-url $TORCH_RELEASE_INDEX"
      --build "nightly=torch@nightly --index-url $TORCH_NIGHTLY_INDEX" --no-gate nightly
  after_script:
    - cp rankdiff-history/latest/junit.xml junit.xml && cp -r rankdiff-history/site public
  artifacts:
    when: always
    paths: [public]
    reports:
      junit: junit.xml

pages:
  stage: deploy
  when: always # after a broken night too
  script:
    - test -e public/index.html
  artifacts:
    paths: [public]
