import definitions from '@octokit/webhooks-examples' with { type: 'json' };
import { handledEvents } from '../../libs/config/sections/webhooks.ts';

/** GitHub's published payloads for one kind of event. */
export const examplesOf = (name: string) => definitions.find((each) => each.name === name).examples;

export const EXAMPLES = handledEvents.flatMap((event) => examplesOf(event).map((payload) => ({ event, payload })));
