import { chmodSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { withGitea } from '../gitea/scene.ts';
import { until } from '../support/until.ts';
import { launchChromium, openTab, screenshot } from './browser.ts';

withGitea('the live demo', () => {
  test('a visitor comments in the browser and gets a pull request, and the end leaves nothing behind', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'demo-'));
    // Gitea may run as another user.
    chmodSync(folder, 0o755);
    const demo = execa(process.execPath, ['--import', 'tsx', 'test/demo/live.ts'], {
      env: { TMPDIR: folder, TSX_DISABLE_CACHE: '1' },
      all: true,
      reject: false,
    });
    let output = '';
    demo.all.on('data', (chunk) => {
      output += chunk;
    });
    const browser = await launchChromium();
    onTestFinished(async () => {
      demo.kill('SIGINT');
      await Promise.all([browser.close(), demo]);
      rmSync(folder, { recursive: true });
    });
    const printed = (pattern: RegExp) =>
      until(String(pattern), () => pattern.exec(output), 90_000).catch(() => expect.fail(output));

    const [, address, login, password] = await printed(/Open +(\S+)\n +Sign in +(\S+) \/ (\S+)/);
    const { page } = await openTab(browser, address);
    await page.goto(address);
    await page.locator('#user_name').fill(login);
    await page.locator('#password').fill(password);
    await page.getByRole('button', { name: 'Sign In' }).click();
    async function comment(text: string) {
      await page.locator('#comment-form textarea[name=content]').fill(text);
      await page.locator('#comment-button').click();
      await page.locator('.comment .render-content', { hasText: text }).waitFor();
    }
    const see = (text: string | RegExp) =>
      until(`the page to show "${text}"`, async () => {
        await page.reload();
        return page.getByText(text).first().isVisible();
      });

    await comment('the-loop start');
    const [, pull] = await printed(/It has opened (\S+)\. /);
    await see('and the test passes');
    await see(/Pull request: .*2/);
    await page.addStyleTag({ content: '.timeline-item.comment.form, #navbar, footer { display: none !important }' });
    await screenshot(page, 'gitea-ticket');
    await page.goto(pull);
    await comment('Round to cents.');
    await see('I have only noted that');

    demo.kill('SIGINT');
    expect(await demo).toMatchObject({ exitCode: 0, all: expect.stringContaining('Stopped and cleaned up') });
    expect(readdirSync(folder)).toEqual([]);
    await until('every process to end', async () => !(await execa('ps', ['-eo', 'args'])).stdout.includes(folder));
  }, 240_000);
});
