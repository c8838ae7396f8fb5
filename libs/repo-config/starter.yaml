# With this file on the default branch, work items in this repository walk the spec process.
# The values below are the defaults. Other keys are left alone, so notes for the agent can live here too.

workflow:
  specDir: docs/specs # each work item has a folder here, such as issue-15
  phaseLabelPrefix: "loop:"
  requireHumanReviewPerPhase: true # a person approves the requirements and the design

reviews:
  selfReviewCount: 3
  criticReviewCount: 3
  stopOnNoNewFindings: true
  escalateOnRepeatFinding: true
  # A critic is a second model that reviews the work. To add one:
  #   critics:
  #     - name: second-opinion
  #       harness: codex
  critics: []

autonomy:
  defaultTier: 3 # 1-2: no final approval; 3-4: a person approves the pull request; 5: and always the spec
  sensitivePaths: [] # globs, such as "src/auth/**"; a change to one raises the tier to 4

security:
  review:
    humanSignOffMinTier: 4
