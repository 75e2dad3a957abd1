import { posix } from 'node:path';
import type { Json } from '../../../../../domain/json.js';
import { unique } from '../../../../../domain/lists.js';
import { listSome } from '../../../../../domain/text.js';
import { hclAssignments, hclString, hclValue } from '../../../../../infra/hcl/render.js';
import type { FixContext } from '../context.js';
import { everySetting, type Setting } from './generated.js';
import { addressOf, fileName, type ImportItem } from './item.js';
import { askProviders, rulesOfProvider } from './provider-rules.js';
import { References } from './references.js';
import { referenceTo, untaggedCopy } from './root-code.js';

const INDENT = '  ';
/** The arguments that identify a resource are written first. */
const LEADING = ['region', 'name', 'bucket', 'identifier', 'description', 'resource_group_name', 'location'];

interface Line {
  text: string;
  item?: ImportItem;
  setting?: Setting;
}

export interface ImportFile {
  /** From the top of the repository. */
  path: string;
  text: string;
  /** What each line was written for. */
  lines: Line[];
}

const plain = (texts: string[]): Line[] => texts.map((text) => ({ text }));

const paragraphs = (groups: Line[][]): Line[] =>
  groups.filter(({ length }) => length).flatMap((group, index) => (index ? [{ text: '' }, ...group] : group));

export function importIdFor({ candidate: { id, region } }: ImportItem): string {
  return region ? `${id}@${region}` : id;
}

/** Only an import with no resource block may name its provider. */
export function importBlock(item: ImportItem, isAlone = false, condition?: string): string[] {
  const { provider } = item.candidate;
  const pairs: [string, string][] = [
    ['to', addressOf(item) + (condition ? '[0]' : '')],
    ['id', hclString(importIdFor(item))],
  ];
  if (isAlone && provider.alias) pairs.push(['provider', referenceTo(provider)]);
  // OpenTofu takes a set here, and no list.
  const forEach = condition ? [`${INDENT}for_each = toset(${condition} ? ["this"] : [])`, ''] : [];
  return ['import {', ...forEach, ...hclAssignments(pairs, INDENT), '}'];
}

function expressionOf(setting: Setting, indent: string, refer: (text: string) => string | undefined): string {
  const { value, isEncoded } = setting;
  if (isEncoded) return `jsonencode(${hclValue(value, indent)})`;
  const items: Json[] = [value].flat();
  const references = items.map((item) => (typeof item === 'string' ? refer(item) : undefined));
  if (!references.some(Boolean)) return hclValue(value, indent);
  const listed = items.map((item, index) => references[index] ?? hclValue(item)).join(', ');
  return Array.isArray(value) ? `[${listed}]` : listed;
}

function bodyOf(settings: Setting[], indent: string, item: ImportItem, references: References): Line[] {
  const written = settings.filter(({ leftOut }) => !leftOut);
  const rank = ({ name }: Setting): number => (LEADING.includes(name) ? LEADING.indexOf(name) : LEADING.length);
  const assignments = (some: Setting[]): Line[] => {
    const pairs = some.map((setting): [string, string] => [
      setting.name,
      expressionOf(setting, indent, (text) => references.to(text, setting.name, item)),
    ]);
    return hclAssignments(pairs, indent).flatMap((assignment, index) =>
      assignment.split('\n').map((text) => ({ text, setting: some[index] })),
    );
  };
  const values = written.filter(({ inside }) => !inside).sort((a, b) => rank(a) - rank(b));
  const blocks = written.flatMap((setting) => {
    if (!setting.inside) return [];
    const body = bodyOf(setting.inside, indent + INDENT, item, references);
    const opening = `${indent}${setting.name} {`;
    return [body.length ? [{ text: opening, setting }, ...body, { text: `${indent}}` }] : plain([`${opening}}`])];
  });
  return paragraphs([
    assignments(values.filter(({ path }) => path !== 'tags')),
    ...blocks,
    assignments(values.filter(({ path }) => path === 'tags')),
  ]);
}

export function pathFor(items: ImportItem[], { environment, files, redactor }: FixContext): string {
  const [group = '', ...others] = unique(
    items.map(({ candidate }) => askProviders((rules) => rules.groupName?.(candidate.id)) ?? ''),
  );
  const isOfOneGroup = items.length > 1 && group && others.length === 0 && redactor.text(group) === group;
  const taken = new Set(files.map((file) => file.toLowerCase()));
  const inRoot = (file: string): string => posix.join(environment.directory, file);
  const subject = isOfOneGroup ? group : (items[0]?.name ?? '');
  return inRoot(fileName(subject, (file) => taken.has(inRoot(file).toLowerCase())));
}

/**
 * A resource that has no settings yet gets its import block alone, for the engine to generate the rest. With a
 * `condition`, the imports and the resources are there only where it holds.
 */
export function renderFile(items: ImportItem[], context: FixContext, condition?: string): ImportFile {
  const path = pathFor(items, context);
  const references = new References(items, context.plan, context.redactor, condition ? '[0]' : '');
  // Each file has copies of its own, so that two open fixes do not clash, and either can be cleaned up alone.
  const copyAlias = (alias?: string): string => [alias, posix.basename(path, '.tf')].filter(Boolean).join('_');
  const copies = unique(items.filter(({ isUntagged }) => isUntagged).map(({ candidate }) => candidate.provider));

  const count = condition ? [`${INDENT}count = ${condition} ? 1 : 0`] : [];
  const blocks = items.map((item) => {
    const { candidate, settings, name, isUntagged } = item;
    const alias = isUntagged ? copyAlias(candidate.provider.alias) : candidate.provider.alias;
    const provider = alias ? [`${INDENT}provider = ${referenceTo({ ...candidate.provider, alias })}`] : [];
    const body = settings
      ? paragraphs([plain(count), plain(provider), bodyOf(settings, INDENT, item, references)])
      : [];
    const opening = `resource ${hclString(candidate.type)} ${hclString(name)} {`;
    const resource = body.length ? [{ text: opening }, ...body, { text: '}' }] : plain([`${opening}}`]);
    const lines = paragraphs([plain(importBlock(item, !settings, condition)), settings ? resource : []]);
    return lines.map((line) => ({ ...line, item }));
  });
  const lines = paragraphs([
    ...copies.map((block) => plain(untaggedCopy(block, copyAlias(block.alias)) ?? [])),
    ...blocks,
  ]);
  return { path, lines, text: lines.map(({ text }) => `${text}\n`).join('') };
}

function notesOn(item: ImportItem): string[] {
  const address = addressOf(item);
  const parts = rulesOfProvider(item.candidate.type)?.separateParts[item.candidate.type];
  const secrets = everySetting(item.settings ?? []).filter(
    ({ leftOut, value }) => leftOut === 'secret' && value !== null,
  );
  return [
    ...(parts ? [`The ${parts} of ${address} are resources of their own, and do not come with it.`] : []),
    ...unique(secrets.map(({ path }) => `The ${path} of ${address} is left out, since it may hold a secret.`)),
  ];
}

/** What a reviewer should know of the resources that are imported. Raw. */
export function notesFor(items: ImportItem[], shared?: { sharers: string[]; unwatched: string[] }): string[] {
  const untagged = items.filter(({ isUntagged }) => isUntagged).map(addressOf);
  const { sharers = [], unwatched = [] } = (items.length ? shared : undefined) ?? {};
  return [
    ...items.flatMap(notesOn),
    ...(untagged.length
      ? [
          `The provider's default_tags would change ${listSome(untagged)}, so the import goes through a copy of the provider without them. Remove the copy once the import is applied, and the next apply adds the tags.`,
        ]
      : []),
    ...(sharers.length
      ? [
          `The directory is also the code of ${listSome(sharers)}, so the imports and their resources hold in this environment alone.`,
        ]
      : []),
    ...(unwatched.length
      ? [`Going by the code, nothing changes for ${listSome(unwatched)}, but no plan was made there.`]
      : []),
  ];
}
