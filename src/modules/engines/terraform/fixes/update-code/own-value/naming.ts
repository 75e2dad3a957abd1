import { isObject, type Json } from '../../../../../../domain/json.js';
import { unique } from '../../../../../../domain/lists.js';
import { hclAssignments, type Render } from '../../../../../../infra/hcl/render.js';
import type { Block } from '../../../../../../infra/hcl/syntax.js';
import { typeOf } from '../../../code/model/blocks.js';
import { nameOf } from '../../../code/model/module-instance.js';
import type { Site } from './edit-shape.js';

/** A value that has to be `value` in one instance of this environment, and to stay `today` everywhere else. */
export interface Need {
  name: string;
  description: string;
  type: string;
  today: Json;
  /** `today` as its author wrote it, without the indent of its place. */
  todayText?: string;
  /** The expression that the others keep. `today` is then null, which stands for "not set". */
  orElse?: Render;
  value: Json;
  /** With `orElse`: the value is a JSON document, and the place takes its text. */
  isDocument?: boolean;
}

/** What a new variable stands for. */
export interface Subject {
  /** The word for the block that it concerns. It is empty where the rest says enough. */
  owner: string;
  /** The last keys that lead to the value. */
  keys: string[];
  /** The value in words, such as `the tags of aws_vpc.main`. */
  text: string;
}

/** These labels say nothing about their block. */
const PLAIN_LABELS = ['this', 'main', 'default', 'self'];
const NAMED_KEYS = 2;

/** Words as one name in snake case, with no word twice in a row. */
export function snakeName(...parts: string[]): string {
  const words = parts.flatMap(
    (part) =>
      part
        .replace(/([a-z\d])([A-Z])/g, '$1_$2')
        .toLowerCase()
        .match(/[a-z\d]+/g) ?? [],
  );
  const name = words.filter((word, index) => word !== words[index - 1]).join('_');
  return /^[a-z]/.test(name) ? name : `value_${name}`.replace(/_$/, '');
}

export function ownerOf({ type, labels }: Block, isRoot: boolean): string {
  const label = labels.at(-1) ?? '';
  if (type === 'provider') return '';
  if (!PLAIN_LABELS.includes(label)) return label;
  return isRoot && labels.length > 1 ? (labels[0] ?? '').replace(/^[^_]+_/, '') : '';
}

export function subjectAt({ blocks: [top, ...nested], keys }: Site, isRoot: boolean): Subject {
  const path = [...nested.map(typeOf).filter((type) => type !== 'content'), ...keys].filter(Boolean);
  const dotted = path.join('.');
  const isLocal = !top || top.type === 'locals';
  const last = path.slice(-NAMED_KEYS);
  return {
    owner: isLocal ? (path.slice(0, -NAMED_KEYS)[0] ?? '') : ownerOf(top, isRoot),
    keys:
      last[0] === 'tags' && last[1] ? [last[1], 'tag'] : last.map((key) => (key === 'for_each' ? 'instances' : key)),
    text: isLocal ? `local.${dotted}` : `the ${dotted} of ${nameOf(top)}`,
  };
}

/** The narrowest type that holds all of these values without converting any. */
export function typeFor(...values: Json[]): string {
  const known = values.filter((value) => value !== null);
  const [kind, ...others] = unique(known.map((value) => (Array.isArray(value) ? 'list' : typeof value)));
  if (!kind || others.length) return 'any';
  if (kind !== 'list' && kind !== 'object') return kind === 'boolean' ? 'bool' : kind;
  const inner = typeFor(...known.flatMap((value) => (isObject(value) ? Object.values(value) : value)));
  return inner === 'any' ? inner : `${kind === 'list' ? kind : 'map'}(${inner})`;
}

/** The type of a list of objects that all have these fields. */
export function listTypeFor(fields: [name: string, type: string][]): string {
  return ['list(object({', ...hclAssignments(fields, '  '), '}))'].join('\n');
}
