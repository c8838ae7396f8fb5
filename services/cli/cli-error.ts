/** Exit code 1: it ran, but failed or had nothing to act on. 2: bad usage, bad config or no service. */
export class CliError extends Error {
  readonly exitCode: 1 | 2;

  constructor(exitCode: 1 | 2, message: string) {
    super(message);
    this.exitCode = exitCode;
  }
}
