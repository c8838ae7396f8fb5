import { expect, test } from 'vitest';
import { until } from '../support/until.ts';
import { doctor, matching, newHost } from './new-host.ts';

test('doctor and status name each permission that the token lacks', async () => {
  const host = await newHost();
  await host.init(['--create-label']);
  host.stack.github.deny(/^\/pulls|\/check-runs/);
  const { failures, warnings } = await doctor(host);
  expect(failures.filter((each) => each.startsWith('permission'))).toEqual(
    matching(/^permission acme\/site: .*read Pull requests.*give the token or App read access/),
  );
  expect(warnings.filter((each) => each.startsWith('permission'))).toEqual(matching(/read Checks.*fine-grained/));

  await host.cli(['start']);
  await until('the note', async () => /read Pull requests of acme\/site/.test((await host.cli(['status'])).stderr));
});
