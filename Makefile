.PHONY: build demo demo-live compose-init test test-e2e test-heavy test-tmux test-agents test-compose test-install chaos simulate bench check dependencies programs test-programs gitea

# Tests rebuild dist/, so two targets must not run at once.
.NOTPARALLEL:

build: dependencies
	@npm run --silent build

demo: programs build
	@node --import tsx test/demo/main.ts

# A private Gitea to click through. AGENT=claude or AGENT=codex uses your own agent, in place of a scripted one.
demo-live: programs build
	@sh .ci/install-gitea.sh
	@node --import tsx test/demo/live.ts $(if $(AGENT),--agent '$(AGENT)') $(ARGS)

# `the-loop init --compose` for a host with only Docker and tmux: the image lends its Node. Flags go in ARGS.
compose-init:
	@sh .ci/install-programs.sh bubblewrap socat || true
	@mkdir -p .cache/command
	docker build --tag the-loop-init-$$(id -u) .
	@docker run --rm --network none --user "$$(id -u):$$(id -g)" --volume "$(CURDIR)/.cache/command:$(CURDIR)/.cache/command" \
		the-loop-init-$$(id -u) the-loop on-host publish "$(CURDIR)/.cache/command"
	@.cache/command/the-loop init --compose $(ARGS)

# In these, nearly every test starts an installation, a Gitea or a row of git commands.
E2E = test/admin test/checkout test/e2e test/gitea test/setup test/stored-data

# vitest builds first.
test: test-programs
	npx vitest run $(foreach folder,$(E2E),--exclude '$(folder)/**')

test-e2e: test-programs
	npx vitest run $(addsuffix /,$(E2E))

# What needs a browser, or the machine to itself: the pages in a browser, 200 work items, and a flood of webhooks.
test-heavy: programs dependencies gitea
	@sh .ci/install-programs.sh chromium
	npx vitest run --config test/heavy/vitest.config.ts

# Installs the real Claude Code and Codex under .cache, and runs them against a mock model.
test-agents: programs dependencies gitea
	@sh .ci/install-programs.sh curl
	@sh test/agents/install-agents.sh
	npx vitest run --config test/agents/vitest.config.ts

# The part of `test` that depends on the version of tmux.
test-tmux: programs dependencies
	npx vitest run test/tmux test/machine test/spine/delivery.test.ts

# Needs a Docker engine.
test-compose: dependencies gitea
	@sh .ci/install-programs.sh git tmux bubblewrap socat docker openssl curl
	@sh test/agents/install-agents.sh
	npx vitest run --config test/compose/vitest.config.ts

# Installs a tarball and the last commit, as users do, and upgrades from the last release. Needs the npm registry.
test-install: programs dependencies
	npx vitest run --config test/packaging/vitest.config.ts

# ARGS=--short takes a minute, and ARGS=--mutants shows that the checker can fail. --gitea runs it on a real Gitea.
chaos: programs dependencies
	@$(if $(findstring --gitea,$(ARGS)),sh .ci/install-gitea.sh)
	node --import tsx test/chaos/main.ts $(ARGS)

# A million steps of the two pure cores. ARGS takes --seed N, --steps N, --mutants and --replay.
simulate: dependencies
	node --import tsx test/simulation/main.ts $(ARGS)

# ARGS names the parts to run.
bench: programs build
	@sh .ci/install-programs.sh chromium
	@sh test/agents/install-agents.sh
	node --import tsx test/bench/main.ts $(ARGS)

check: dependencies
	npm run --silent lint
	npm run --silent typecheck
	npm run --silent boundaries
	npm run --silent dead-code

dependencies:
	@sh .ci/install-dependencies.sh

programs:
	@sh .ci/install-programs.sh node git tmux redis
	@sh .ci/install-programs.sh bubblewrap socat || true

test-programs: programs dependencies gitea
	@sh .ci/install-programs.sh openssl
	@sh .ci/install-programs.sh git-lfs || true

gitea:
	@sh .ci/install-gitea.sh || echo 'So the tests on a real Gitea are left out.' >&2
