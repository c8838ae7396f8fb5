import type { Settings } from '../config/settings.ts';
import { type Finding, failed, passed, warned } from '../domain/finding.ts';
import { groupsIn, OWN_ACCOUNT } from '../domain/roster.ts';
import { errorText } from '../text/error-text.ts';
import type { People } from './people.ts';

/** Reads what the services will: each team and role that a repository's settings name, and our own account. */
export function checkPeople(check: string, people: People, repository: string, settings: Settings): Promise<Finding[]> {
  const [owner = '', repo = ''] = repository.split('/');
  async function checkGroup(group: string): Promise<Finding> {
    const { ids, unsure } = await people.readMembers({ owner, repo }, group);
    if (unsure)
      return warned(
        check,
        `${group} is in doubt for ${unsure.ids.length} people, whose comments would wait`,
        unsure.why,
      );
    return ids.length > 0
      ? passed(check, `${group} has ${ids.length}`)
      : warned(check, `${group} has nobody`, 'add its members');
  }
  async function checkOwnAccount(): Promise<Finding> {
    const { id, login } = await people.readOwnAccount();
    if (id || !settings.triggers.assignment) return passed(check, `people call on the-loop as @${login}`);
    return warned(check, 'no ticket can be assigned to an App', 'use triggers.mention, or the token of an account');
  }
  return Promise.all(
    groupsIn(settings).map((group) =>
      group === OWN_ACCOUNT
        ? checkOwnAccount().catch((thrown) =>
            failed(
              check,
              `our own account cannot be read: ${errorText(thrown)}`,
              'use a token that may read its user, or turn the triggers off',
            ),
          )
        : checkGroup(group).catch((thrown) =>
            failed(
              check,
              `${group} cannot be read: ${errorText(thrown)}`,
              'mend that; comments from those who are not listed by name wait until then',
            ),
          ),
    ),
  );
}
