export const pollingEvents = {};
