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
    forbid('no-cycles', {}, { circular: true }),
  ],
  options: {
    includeOnly: '^(libs|services|test)/',
    // Imports of types count too.
    tsPreCompilationDeps: true,
  },
};
