/** Everything that is wrong with a config, one `file:line: ...` a line, so that one edit can fix it all. */
export class ConfigError extends Error {
  override readonly name = 'ConfigError';

  constructor(readonly problems: readonly string[]) {
    super(problems.join('\n'));
  }
}
