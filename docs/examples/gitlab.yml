# .gitlab-ci.yml, with bisector checked out at tools/bisector and the workloads in [tool.bisector]
performance:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      changes: [uv.lock, "**/*.py"]
  variables:
    GIT_DEPTH: 0
    GIT_SUBMODULE_STRATEGY: normal
    BISECTOR_CACHE_DIR: $CI_PROJECT_DIR/.bisector-cache
  cache:
    key: bisector
    paths: [.bisector-cache]
    when: always
  script:
    - pip install ./tools/bisector
    - bisector cache prune --older-than 30d --max-size 5GB
    # The first is set in a merged results pipeline, whose commit holds the target branch as it was then.
    - base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    - bisector gate --baseline "$base:uv.lock" --candidate uv.lock --out gate-run
  allow_failure:
    exit_codes: 3 # it could not tell
  artifacts:
    when: always
    paths: [gate-run]
    reports:
      junit: gate-run/junit.xml
