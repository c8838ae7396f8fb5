import { z } from 'zod';

/** The version of everything we store: Redis values, queued entries and event log lines. */
export const FORMAT_VERSION = 1;

export const formatVersionSchema = z.literal(FORMAT_VERSION);
