import { z } from 'zod';
import { isSameLabel } from '../../domain/hearing.ts';
import type { Place } from '../../domain/work-item.ts';
import type { ServiceContext } from '../../runtime/service.ts';
import type { Store } from '../../store/store.ts';
import { watchClock } from '../clock.ts';
import type { CodeHost } from '../code-host.ts';
import { ifAllowed } from '../errors.ts';
import { entryReader } from '../http.ts';
import type { Tracker } from '../tracker.ts';
import { type GiteaApi, giteaApi } from './api.ts';
import { download } from './attachments.ts';
import { giteaCodeHost } from './code-host.ts';
import {
  commentSchema,
  issueSchema,
  labelSchema,
  pathOf,
  readTimeline,
  repositorySchema,
  toChanges,
  toCode,
  toRemark,
  toSeen,
  userSchema,
} from './objects.ts';
import { giteaPeople } from './people.ts';
import { gitea } from './platform.ts';
import { pollRepository } from './poll.ts';
import { giteaWebhook } from './webhook.ts';

const LABEL_COLOR = '#ededed';

export function connectGitea({ config, env, audit, store }: ServiceContext): { tracker: Tracker; codeHost: CodeHost } {
  const api = giteaApi(config(), env, entryReader({ audit }));
  return { tracker: giteaTracker(api, store), codeHost: giteaCodeHost(api) };
}

function giteaTracker(api: GiteaApi, store: Store): Tracker {
  const noteDate = watchClock(store, gitea.name);
  const issuePath = (place: Place): string => `${pathOf(place)}/issues/${place.number}`;
  return {
    people: giteaPeople(api),
    webhook: giteaWebhook(api.site),
    poll: (name, bookmark) => pollRepository(api, name, bookmark, noteDate),

    async findTicket(ref) {
      const code = toCode(api.site, await api.get(pathOf(ref), repositorySchema));
      const issue = await api.get(`${pathOf(code)}/issues/${ref.number}`, issueSchema);
      return toSeen(
        code,
        issue.pull_request ? await api.get(`${pathOf(code)}/pulls/${ref.number}`, issueSchema) : issue,
      );
    },

    // One ticket's comments come whole, whatever page is asked for.
    readComments: async (place) => (await api.list(`${issuePath(place)}/comments`, commentSchema)).map(toRemark),
    readChanges: async (place) => (await readTimeline(api, place)).flatMap(toChanges),
    async listEditors(place) {
      const us = await ifAllowed(api.get('/user', userSchema));
      return (await api.list(`${pathOf(place)}/assignees`, userSchema)).flatMap((user) =>
        user && user.id !== us?.id ? user : [],
      );
    },
    post: async (place, body) => toRemark(await api.post(`${issuePath(place)}/comments`, { body }, commentSchema)),
    async edit(place, commentId, body) {
      await api.fetch('PATCH', `${pathOf(place)}/issues/comments/${commentId}`, { body });
    },
    download: (attachment, _on, signal) => download(api, attachment, signal),

    async react(place, comment, content) {
      const target = comment ? `${pathOf(place)}/issues/comments/${comment.id}` : issuePath(place);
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
