/** Apart from the schema, so that the CLI can find the API without loading zod. */
export const ADMIN_DEFAULTS = { host: '127.0.0.1', port: 4114, stateRoot: '.the-loop' };
