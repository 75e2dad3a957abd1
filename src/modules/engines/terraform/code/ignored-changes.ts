import { basename, join } from 'node:path';
import { justificationIn, type IgnoredChange } from '../../../../domain/fixes/ignored-changes.js';
import { groupBy } from '../../../../domain/lists.js';
import { startsLine } from '../../../../infra/hcl/lines.js';
import {
  blocksOf,
  constantOf,
  lineOf,
  textAt,
  type Attribute,
  type Block,
  type Expression,
  type HclFile,
  type Place,
} from '../../../../infra/hcl/syntax.js';
import { childrenOf, literalsOf } from '../../../../infra/hcl/walk.js';
import type { RepositoryModule } from '../../../../ports/root.js';
import { filesMentioning, OVERRIDE_FILE } from './module-files.js';

const ARGUMENT = 'ignore_changes';

interface IgnoredItem {
  /** As written, or `all`. */
  attribute: string;
  item: Expression;
  argument: Attribute;
  lifecycle: Block;
}

/**
 * The entries of a resource's `ignore_changes`. JSON syntax and old code quote them, and old code has "*" for `all`.
 */
export function ignoredBy(resource: Block): IgnoredItem[] {
  return blocksOf(resource, 'lifecycle').flatMap((lifecycle) => {
    const argument = lifecycle.attributes.get(ARGUMENT);
    if (!argument) return [];
    const { value } = argument;
    return (value.kind === 'tuple' || value.kind === 'invalid' ? childrenOf(value) : [value]).map((item) => {
      const text = String(constantOf(item) ?? textAt(item));
      return { attribute: text === '*' ? 'all' : text, item, argument, lifecycle };
    });
  });
}

/** Returns how to find the comments directly above a place, and those on its first and last lines. */
function commentFinder({ source, comments }: HclFile): (place: Place) => string[] {
  const lastLine = ({ end }: Place): number => lineOf({ source, start: end });
  const byLastLine = groupBy(comments, (comment) => String(lastLine(comment)));
  const above = (place: Place): Place[] => {
    const comment = byLastLine.get(String(lineOf(place) - 1))?.[0];
    return comment && startsLine(comment) ? [...above(comment), comment] : [];
  };
  return (place) => {
    const lines = new Set([lineOf(place), lastLine(place)]);
    return [...above(place), ...[...lines].flatMap((line) => byLastLine.get(String(line)) ?? [])].map(textAt);
  };
}

function entriesInFile(file: HclFile, folder: string): IgnoredChange[] {
  const commentsAt = commentFinder(file);
  return blocksOf(file, 'resource').flatMap((resource) => {
    const [type = '', name = ''] = resource.labels;
    return ignoredBy(resource).map(({ attribute, item, argument, lifecycle }) => {
      // The nearest comment counts first. JSON has no comments, but the engines skip a key named "//".
      const said = [commentsAt(item), commentsAt(argument), literalsOf(lifecycle, '//')].map(justificationIn);
      return {
        address: `${type}.${name}`,
        type,
        attribute,
        line: lineOf(file.dialect === 'json' ? argument : item),
        reason: said.find(({ reason }) => reason)?.reason ?? null,
        expires: said.find(({ expires }) => expires)?.expires ?? null,
        file: join(folder, basename(file.source.path)),
      };
    });
  });
}

async function entriesInFolder(top: string, folder: string): Promise<IgnoredChange[]> {
  const files = await filesMentioning(join(top, folder), ARGUMENT);
  const isOverride = ({ source }: HclFile): boolean => OVERRIDE_FILE.test(source.path);
  let found = files.filter((file) => !isOverride(file)).flatMap((file) => entriesInFile(file, folder));
  for (const override of files.filter(isOverride)) {
    const entries = entriesInFile(override, folder);
    // An override's list takes the place of the resource's own, but does not undo `all`.
    const replaced = new Set(entries.map(({ address }) => address));
    found = [...found.filter(({ address, attribute }) => attribute === 'all' || !replaced.has(address)), ...entries];
  }
  return found;
}

/** Every `ignore_changes` entry in those of a root's modules that are in the repository. */
export async function ignoredChangesIn(top: string, modules: RepositoryModule[]): Promise<IgnoredChange[]> {
  const byFolder = new Map<string, IgnoredChange[]>();
  const found: IgnoredChange[] = [];
  for (const { prefix, folder } of modules) {
    if (folder === undefined) continue;
    const entries = byFolder.get(folder) ?? (await entriesInFolder(top, folder));
    byFolder.set(folder, entries);
    found.push(...entries.map((entry) => ({ ...entry, address: prefix + entry.address })));
  }
  return found;
}
