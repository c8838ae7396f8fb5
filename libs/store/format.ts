/** The version of all that Redis holds. `migrations/` has the step from each earlier one. */
export const FORMAT_VERSION = 2;

export class OtherFormatError extends Error {
  constructor(stored: number | string) {
    const advice = Number(stored) < FORMAT_VERSION ? 'Start the-loop again, which upgrades it' : 'Upgrade the-loop';
    super(
      `Redis holds the-loop data of format ${stored}, but this release reads format ${FORMAT_VERSION}. ` +
        `${advice}; the data was not changed.`,
    );
  }
}
