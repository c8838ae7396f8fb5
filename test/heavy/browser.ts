import { existsSync, mkdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium, type Page } from 'playwright-core';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];
const ON_MACOS = '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome';

export const DESKTOP = { width: 1280, height: 860 };
export const PHONE = { width: 375, height: 740 };

export function launchChromium() {
  const { CHROMIUM_PATH, PATH = '' } = process.env;
  const onPath = PATH.split(delimiter).flatMap((folder) => NAMES.map((name) => join(folder, name)));
  const executablePath = (CHROMIUM_PATH ? [CHROMIUM_PATH] : [...onPath, ON_MACOS]).find((path) => existsSync(path));
  if (!executablePath) {
    throw new Error(
      `The page tests need Chromium, and ${CHROMIUM_PATH ? `${CHROMIUM_PATH} does not exist` : 'none is on PATH'}. Install it (sudo apt-get install chromium), or set CHROMIUM_PATH to a Chromium or Chrome.`,
    );
  }
  return chromium.launch({ executablePath });
}

/** A tab with no cookies. `faults` gathers script errors, policy violations and requests that leave this machine. */
export async function openTab(browser: Browser, baseURL: string) {
  const page = await browser.newPage({ baseURL, viewport: DESKTOP });
  page.setDefaultTimeout(Number(process.env.UNTIL_MS ?? 45_000));
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => /Content Security Policy/i.test(message.text()) && faults.push(message.text()));
  page.on('request', (request) => /^https?:\/\/(?!127\.0\.0\.1:)/.test(request.url()) && faults.push(request.url()));
  return { page, faults };
}

export async function signIn(page: Page, token: string) {
  await page.getByLabel('Admin token').fill(token);
  await page.getByRole('button', { name: 'Sign in' }).click();
}

/** Saves a picture if SCREENSHOTS names a folder. */
export async function screenshot(page: Page, name: string) {
  const folder = process.env.SCREENSHOTS;
  if (!folder) return;
  mkdirSync(folder, { recursive: true });
  await page.screenshot({ path: join(folder, `${name}.png`), fullPage: true });
}
