import { z } from 'zod';
import { isSameLabel } from '../../domain/hearing.ts';
import type { Place } from '../../domain/work-item.ts';
import type { ServiceContext } from '../../runtime/service.ts';
import type { Store } from '../../store/store.ts';
import { watchClock } from '../clock.ts';
import type { CodeHost } from '../code-host.ts';
import { ifThere } from '../errors.ts';
import { entryReader } from '../http.ts';
import type { Tracker } from '../tracker.ts';
import { type GiteaApi, giteaApi } from './api.ts';
import {
  commentSchema,
  issueSchema,
  labelSchema,
  pathOf,
  repositorySchema,
  timelineEntrySchema,
  toChanges,
  toCode,
  toRemark,
  toSeen,
} from './objects.ts';
import { gitea } from './platform.ts';
import { pollRepository } from './poll.ts';
import { readReviews } from './reviews.ts';
import { giteaWebhook } from './webhook.ts';

const LARGEST_FILE_BYTES = 1024 * 1024;
const LABEL_COLOR = '#ededed';

export function connectGitea({ config, env, audit, store }: ServiceContext): { tracker: Tracker; codeHost: CodeHost } {
  const api = giteaApi(config(), env, entryReader({ audit }));
  const host = gitea.hostIn(config());
  return { tracker: giteaTracker(api, host, store), codeHost: giteaCodeHost(api, host) };
}

function giteaTracker(api: GiteaApi, host: string, store: Store): Tracker {
  const noteDate = watchClock(store, gitea.name);
  const issuePath = (place: Place): string => `${pathOf(place)}/issues/${place.number}`;
  return {
    webhook: giteaWebhook(host),
    poll: (name, bookmark) => pollRepository(api, host, name, bookmark, noteDate),

    async findTicket(ref) {
      const code = toCode(host, await api.get(pathOf(ref), repositorySchema));
      const issue = await api.get(`${pathOf(code)}/issues/${ref.number}`, issueSchema);
      return toSeen(
        code,
        issue.pull_request ? await api.get(`${pathOf(code)}/pulls/${ref.number}`, issueSchema) : issue,
      );
    },

    // One ticket's comments come whole, whatever page is asked for.
    readComments: async (place) => (await api.list(`${issuePath(place)}/comments`, commentSchema)).map(toRemark),
    readChanges: async (place) =>
      (await api.all(`${issuePath(place)}/timeline`, timelineEntrySchema)).flatMap(toChanges),
    post: async (place, body) => toRemark(await api.post(`${issuePath(place)}/comments`, { body }, commentSchema)),

    async react(place, comment, content) {
      const target =
        comment && comment.kind !== 'review' ? `${pathOf(place)}/issues/comments/${comment.id}` : issuePath(place);
      await api.fetch('POST', `${target}/reactions`, { content });
    },

    async changeLabels({ place, add, remove }) {
      const labels = `${issuePath(place)}/labels`;
      const present = await api.post(labels, { labels: [add] }, labelSchema.array());
      // A name that the repository lacks is passed over in silence.
      if (!present.some(({ name }) => isSameLabel(name, add))) {
        await api.post(`${pathOf(place)}/labels`, { name: add, color: LABEL_COLOR }, z.object({}));
        await api.fetch('POST', labels, { labels: [add] });
      }
      for (const { id, name } of present)
        if (remove.some((each) => isSameLabel(each, name))) await api.fetch('DELETE', `${labels}/${id}`);
    },
  };
}

function giteaCodeHost(api: GiteaApi, host: string): CodeHost {
  return {
    git: { tokenHost: host, token: async () => api.token(), pullRef: (number) => `refs/pull/${number}/head` },
    readReviews: (pull) => readReviews(api, pull),
    async readFile(repository, path) {
      const answer = await ifThere(
        api.fetch('GET', `${pathOf(repository)}/raw/${path}`, undefined, LARGEST_FILE_BYTES),
      );
      if (!answer) return 'absent';
      return answer.bytes.length < LARGEST_FILE_BYTES ? answer.bytes : 'not-a-small-file';
    },
  };
}
