/** GitHub asked for a pause, on this request or an earlier one. */
export class RateLimitedError extends Error {
  constructor(
    message: string,
    readonly until: number,
  ) {
    super(message);
  }
}

/** The request was not sent, because the operator has credentials to supply or mend. */
export class CredentialsError extends Error {}
