import { until } from '../until.ts';
import type { Api } from './api.ts';

/** Stands in for a runner of Gitea Actions: it takes the repository's next job, and reports that it failed with this log. */
export async function failNextJob(url: string, api: Api, fullName: string, log: string[]): Promise<void> {
  let login = {};
  async function call(name: string, body: object) {
    const response = await fetch(`${url}/api/actions/runner.v1.RunnerService/${name}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...login },
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`Gitea answered ${name} with ${response.status}: ${await response.text()}`);
    return response.json();
  }
  const { token } = await api<{ token: string }>('POST', `/repos/${fullName}/actions/runners/registration-token`);
  const { runner } = await call('Register', { name: 'runner', token, labels: ['linux'] });
  login = { 'x-runner-uuid': runner.uuid, 'x-runner-token': runner.token };
  const { id } = await until('a job', async () => (await call('FetchTask', {})).task);
  const time = new Date().toISOString();
  await call('UpdateLog', { taskId: id, index: 0, rows: log.map((content) => ({ time, content })), noMore: true });
  await call('UpdateTask', { state: { id, result: 'RESULT_FAILURE', stoppedAt: time } });
}
