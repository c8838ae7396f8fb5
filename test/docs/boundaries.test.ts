import { readdirSync, readFileSync } from 'node:fs';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { PLATFORMS } from '../../libs/platform/registry.ts';

// What `make check` cannot see from imports.

const SOURCES = ['libs', 'services'].flatMap((top) =>
  readdirSync(top, { recursive: true }).flatMap((name) => (String(name).endsWith('.ts') ? `${top}/${name}` : [])),
);

/** `file: text` for each node of the files outside `allowed` that `isBreach`. */
function breaches(allowed: RegExp, isBreach: (node: ts.Node) => boolean): string[] {
  const found: string[] = [];
  for (const file of SOURCES.filter((name) => !allowed.test(name))) {
    const visit = (node: ts.Node): void => {
      if (isBreach(node)) found.push(`${file}: ${node.getText()}`);
      ts.forEachChild(node, visit);
    };
    visit(ts.createSourceFile(file, readFileSync(file, 'utf8'), ts.ScriptTarget.Latest, true));
  }
  return found;
}

test('outside its folder, the config and wording, no code names a platform', () => {
  const names = PLATFORMS.map(({ name }) => name).join('|');
  // A migration knows the platforms of its day, and event types are names that users see.
  const allowed = new RegExp(
    `^libs/(platform/(${names}|registry|connect|load-setup)\\b|config/|store/migrations/|event-log/catalogue/)`,
  );
  const isName = (node) =>
    ts.isIdentifier(node) ||
    ts.isRegularExpressionLiteral(node) ||
    ts.isStringLiteralLike(node) ||
    ts.isTemplateLiteralToken(node);
  const isWording = (node) => !ts.isRegularExpressionLiteral(node) && /\w \w/.test(node.text);
  expect(SOURCES.length).toBeGreaterThan(100);
  expect(
    breaches(
      allowed,
      (node) =>
        isName(node) && new RegExp(`(${names})(?!usercontent)|octokit`, 'i').test(node.text) && !isWording(node),
    ),
  ).toEqual([]);
});

test('only the store and the queue issue Redis commands', () => {
  const isRaw = (node) =>
    (ts.isPropertyAccessExpression(node) && /\bstore\.redis$/.test(node.getText())) ||
    (ts.isCallExpression(node) &&
      /\.(add|expect)$/.test(node.expression.getText()) &&
      /^'[A-Z]+'$/.test(node.arguments[0]?.getText() ?? ''));
  expect(breaches(/^libs\/(store|queue)\//, isRaw)).toEqual([]);
});
