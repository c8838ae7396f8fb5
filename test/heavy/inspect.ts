import axe from 'axe-core';
import type { Page } from 'playwright-core';
import { expect } from 'vitest';
import { DESKTOP, PHONE, screenshot } from './browser.ts';

/** At both widths and in both colour schemes: nothing overflows, and axe finds nothing. */
export async function inspect(page: Page, name: string) {
  await page.evaluate(axe.source);
  for (const [viewport, width] of [
    [PHONE, '-phone'],
    [DESKTOP, ''],
  ] as const) {
    await page.setViewportSize(viewport);
    for (const colorScheme of ['dark', 'light'] as const) {
      await page.emulateMedia({ colorScheme });
      const found = await page.evaluate<axe.AxeResults>("axe.run({ resultTypes: ['violations'] })");
      const violations = found.violations.map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 200)}`);
      const where = `${name}${width}${colorScheme === 'dark' ? '-dark' : ''}`;
      await screenshot(page, where);
      expect.soft(violations, where).toEqual([]);
      expect.soft(await page.evaluate('document.documentElement.scrollWidth'), where).toBe(viewport.width);
    }
  }
}
