.PHONY: build demo test test-agents check dependencies programs

# Tests rebuild dist/, so two targets must not run at once.
.NOTPARALLEL:

build: dependencies
	@npm run --silent build

demo: programs build
	@node --import tsx test/demo/main.ts

# vitest builds first.
test: programs dependencies
	npm test

# Installs the real Claude Code and Codex under .cache, and runs them against a mock model.
test-agents: programs dependencies
	@sh test/agents/install-agents.sh
	npx vitest run --config test/agents/vitest.config.ts

check: dependencies
	npm run --silent lint
	npm run --silent typecheck
	npm run --silent boundaries
	npm run --silent dead-code

dependencies:
	@sh .ci/install-dependencies.sh

programs:
	@sh .ci/install-programs.sh node git tmux redis
