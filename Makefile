.PHONY: build demo test check dependencies programs

# Tests rebuild dist/, so two targets must not run at once.
.NOTPARALLEL:

build: dependencies
	@npm run --silent build

demo: programs build
	@node --import tsx test/demo/main.ts

# vitest builds first.
test: programs dependencies
	npm test

check: dependencies
	npm run --silent lint
	npm run --silent typecheck
	npm run --silent boundaries
	npm run --silent dead-code

dependencies:
	@sh .ci/install-dependencies.sh

programs:
	@sh .ci/install-programs.sh node git tmux redis
