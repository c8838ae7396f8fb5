const forbid = (name, from, to) => ({ name, severity: 'error', from, to });

module.exports = {
  forbidden: [
    forbid('a-lib-never-imports-a-service', { path: '^libs/' }, { path: '^services/' }),
    forbid(
      'only-the-cli-imports-other-services',
      { path: '^services/([^/]+)/', pathNot: '^services/cli/' },
      { path: '^services/', pathNot: '^services/$1/' },
    ),
    forbid('source-never-imports-tests', { path: '^(libs|services)/' }, { path: '^test/' }),
    forbid(
      'only-the-registry-knows-a-platform',
      { path: '^(libs|services)/', pathNot: '^libs/platform/(\\w+/|(registry|connect|load-setup)\\.ts$)' },
      { path: '^libs/platform/\\w+/|node_modules/@octokit/' },
    ),
    forbid('a-platform-knows-no-other', { path: '^libs/platform/(\\w+)/' }, { path: '^libs/platform/(?!$1/)\\w+/' }),
    forbid(
      'only-the-registry-knows-an-agent',
      { path: '^(libs|services)/', pathNot: '^libs/agents/(\\w+/|registry\\.ts$)' },
      { path: '^libs/agents/(?!hooks/|generic/|home/)\\w+/' },
    ),
    forbid(
      'only-the-store-and-the-queue-speak-to-redis',
      { path: '^(libs|services)/', pathNot: '^libs/(store|queue)/' },
      { path: '^libs/store/keys\\.ts$|node_modules/(ioredis|bullmq)/' },
    ),
    forbid(
      'the-cores-do-no-input-or-output',
      { path: '^services/(dispatcher/decide|tmux-runner/lifecycle)/' },
      { path: '^(fs|net|http|child_process|timers)(/|$)|node_modules/execa/' },
    ),
    forbid('no-cycles', {}, { circular: true }),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'require', 'node', 'default'] },
    // Imports of types count too.
    tsPreCompilationDeps: true,
  },
};
