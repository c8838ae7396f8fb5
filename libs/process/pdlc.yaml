# The spec process. A node leads to the next one when it passes or is skipped.
#
# A node's `checks` are what the gate asks of the work item's spec folder:
#   file        the artifact; `a|b` means exactly one of the two
#   produces    this node writes the file: it must say `status: approved`, and its diagrams must be sound
#   sections    exact headings, each with something under it
#   ticked      no box is left unticked
#   results     those sections tell of something that has run
#   carries     phrases that must appear here if they appear in `from`
#   insteadOf   applies only when that node was skipped and left no artifact
#
# `covers` is what an approval or a critic's round is of. When that changes, it no longer counts.
version: 1
name: pdlc-work-item-loop

skipSets:
  spec-chain:
    - brainstorming
    - requirements-definition
    - requirements-approval
    - design
    - test-planning
    - design-approval
    - tasks-breakdown
  review-chain: [self-review, critic-review, security-review, evidence, capability-docs, reviewer-briefing]

nodes:
  - id: phase-selection
    phase: phase-selection
    actor: human
    required: true
    description: A person chooses the phases

  - id: brainstorming
    phase: brainstorming
    optional: true
    description: Explore the problem
    instructions: >-
      If the ticket leaves the problem or the approach open, explore it in brainstorm.md and ask the
      open questions on the ticket. If it is already clear, write nothing and go on.
    checks:
      - { file: brainstorm.md, produces: true, sections: [Problem / opportunity, Open questions] }

  - id: requirements-definition
    phase: requirements-definition
    description: Write the requirements
    instructions: >-
      Write numbered, testable requirements in requirements.md, or in bugfix.md for a bug. Say what must be
      true, not how. Name each trust boundary and abuse case that the change touches. Set `riskTier` (1 to 5)
      in the front matter if the default does not fit; a lower tier counts only once a person approves it.
    checks:
      - { file: requirements.md|bugfix.md, produces: true, sections: [Requirements, Security considerations] }

  - id: requirements-approval
    actor: human
    approves: spec
    covers: requirements
    changesGoTo: requirements-definition
    description: A person approves the requirements

  - id: design
    phase: design
    description: Write the design
    instructions: >-
      Read the code that will change, then describe the smallest design that meets the requirements in
      design.md. Answer every trust boundary and abuse case that they name.
    checks:
      - file: design.md
        produces: true
        sections: [Architecture, Security design, Testing strategy]
        carries: { from: requirements.md|bugfix.md, phrases: [trust boundary, abuse case] }

  - id: design-critic-review
    optIn: true
    rounds: critic
    covers: design
    description: A second model reviews the design
    instructions: Have a critic review design.md against the requirements. Log each finding and what you did about it.
    checks:
      - { file: execution-log.md, sections: [Design critic review] }

  - id: test-planning
    phase: test-planning
    description: Plan the tests
    instructions: >-
      In testing-plan.md, give every requirement a check with an unticked box, and say where the checks run
      and what evidence they leave. Leave "Verification results" empty until they have run.
    checks:
      - file: testing-plan.md
        produces: true
        sections: [Test matrix, Verification environment, Evidence plan]

  - id: design-approval
    actor: human
    approves: spec
    covers: design
    changesGoTo: design
    description: A person approves the design and the testing plan

  - id: tasks-breakdown
    phase: tasks-breakdown
    description: List the tasks
    instructions: Break the design into small ordered tasks in tasks.md, each an unticked box that names its requirement.
    checks:
      - { file: tasks.md, produces: true, sections: [Task list] }

  - id: implementation
    phase: implementation
    description: Do the tasks
    instructions: Do the tasks in order, with their tests. Tick a box only when its work is committed and its tests pass.
    checks:
      - { file: tasks.md, ticked: true }

  - id: verification
    phase: verification
    description: Run the testing plan
    instructions: >-
      Run every check in testing-plan.md, tick those that pass, and record the commands and what they printed
      under "Verification results". If there is no plan, put that section in the execution log.
    checks:
      - { file: testing-plan.md, ticked: true, results: true, sections: [Verification results] }
      - { file: execution-log.md, insteadOf: test-planning, results: true, sections: [Verification results] }

  - id: self-review
    phase: needs-review
    rounds: self
    description: The agent reviews its own change
    instructions: Read the whole diff as a stranger would. Fix what you find, and log each round.
    checks:
      - { file: execution-log.md, sections: [Review cycles] }

  - id: critic-review
    rounds: critic
    covers: code
    description: A second model reviews the change
    instructions: Have a critic review the diff against the spec. Log each finding and what you did about it.
    checks:
      - { file: execution-log.md, sections: [Review cycles] }

  - id: security-review
    signOff: true
    changesGoTo: implementation
    description: Review the change for security
    instructions: >-
      Check the diff against each trust boundary and abuse case, and for secrets, injection and missing
      authorization. Log what you checked and what you found.
    checks:
      - { file: execution-log.md, sections: [Security review (gate)] }

  - id: evidence
    description: Record the final test run
    instructions: Run the project's full checks on the final commit. Log the commands and their real results.
    checks:
      - { file: execution-log.md, results: true, sections: [Final validation evidence] }

  - id: capability-docs
    description: Update the docs
    instructions: Update the docs that this change outdates. Log which ones changed, or why none had to.
    checks:
      - { file: execution-log.md, sections: [Capability docs, Documentation] }

  - id: reviewer-briefing
    description: Open the pull request
    instructions: >-
      Push, and open a pull request that says what changed, where to start reading and what is risky. Log its link.
    checks:
      - { file: execution-log.md, sections: [Pull requests] }

  - id: human-approval
    actor: human
    approves: change
    covers: change
    changesGoTo: implementation
    description: A person approves the pull request

  - { id: complete, phase: complete, actor: code, required: true, terminal: true, description: The work is done }
  - { id: cleanup, phase: cleanup, actor: code, required: true, terminal: true, description: Entered only by a cleanup }
