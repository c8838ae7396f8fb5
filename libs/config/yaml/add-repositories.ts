import { type Document, isMap, isScalar, isSeq, parseDocument, type YAMLMap } from 'yaml';
import { readPattern, type Section } from '../layers.ts';

export interface Addition {
  provider: string;
  /** Each as `owner/repo`. */
  names: readonly string[];
  /** Their entries under `repositories`, by name. */
  entries: Record<string, Section>;
  /** Those of a platform that is new to the config. */
  integrations?: Record<string, Section>;
}

/** The text of a config with more repositories in it. Comments, values and line endings stay as they were written. */
export function addRepositories(text: string, { provider, names, entries, integrations = {} }: Addition): string {
  // As text, so that `007` and `yes` are written back as they are.
  const document = parseDocument(text.replace(/\r\n?/g, '\n'), {
    schema: 'failsafe',
    customTags: ['null'],
    merge: true,
  });
  if (!isMap(document.contents)) document.contents = document.createNode({}) as never;
  const polling = sectionIn(document, document.contents as YAMLMap, 'polling');
  const isPlain = (source: unknown): source is YAMLMap =>
    isMap(source) &&
    (source.get('provider') ?? 'github') === provider &&
    isSeq(source.get('repos')) &&
    source.items.every(({ key }) => ['provider', 'repos'].includes(String(key)));
  const sources = polling.get('sources');
  // A source with a label or a monitor of its own would hear less of the new ones.
  const plain = isSeq(sources) ? sources.items.find(isPlain) : undefined;
  const source = document.createNode({ provider, repos: names });
  if (plain) for (const name of names) plain.addIn(['repos'], document.createNode(name));
  else if (isSeq(sources)) sources.add(source);
  else replaceEmpty(polling, 'sources', document.createNode([source]));

  for (const [pattern, keys] of Object.entries(entries)) {
    const repositories = sectionIn(document, document.contents as YAMLMap, 'repositories');
    const isSame = (written: string): boolean =>
      JSON.stringify(readPattern(written)) === JSON.stringify(readPattern(pattern));
    const entry = sectionIn(
      document,
      repositories,
      repositories.items.map(({ key }) => String(key)).find(isSame) ?? pattern,
    );
    for (const [key, value] of Object.entries(keys)) entry.set(key, document.createNode(value));
  }

  for (const [name, keys] of Object.entries(integrations)) {
    const section = sectionIn(document, sectionIn(document, document.contents as YAMLMap, 'integrations'), name);
    for (const [key, value] of Object.entries(keys))
      if (value !== undefined) section.set(key, document.createNode(value));
  }

  const written = document.toString({
    lineWidth: 0,
    indent: /^[^\s#].*:.*\r?\n(?:\s*(?:#.*)?\n)*( +)[^\s#-]/m.exec(text)?.[1]?.length ?? 2,
    indentSeq: !/^( *)[^\s#-].*:\r?\n\1- /m.test(text),
    flowCollectionPadding: /[[{] \S/.test(text),
  });
  return text.includes('\r\n') ? written.replaceAll('\n', '\r\n') : written;
}

function sectionIn(document: Document, parent: YAMLMap, key: string): YAMLMap {
  if (!isMap(parent.get(key))) replaceEmpty(parent, key, document.createNode({}));
  return parent.get(key) as YAMLMap;
}

/** A key with nothing after it may still have a comment. */
function replaceEmpty(parent: YAMLMap, key: string, node: { commentBefore?: string | null }): void {
  const old = parent.get(key, true);
  if (old && !isScalar(old)) throw new Error(`${key} is an alias, which other keys may share`);
  node.commentBefore = [old?.commentBefore, old?.comment].filter(Boolean).join('\n') || undefined;
  parent.set(key, node);
}
