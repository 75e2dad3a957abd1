import { createHash } from 'node:crypto';
import type { Context } from 'hono';
import type { MessageName } from '../domain/cases/messages.js';
import { parseSetting } from '../domain/findings/parameters.js';
import { instant, parseDuration } from '../domain/time.js';
import type { SeenCase } from '../operator/inbox.js';
import type { User } from './access/roles.js';
import { isSameSecret } from './access/secrets.js';
import { Problem } from './problem.js';

export async function readForm(c: Context, { csrf }: User): Promise<URLSearchParams> {
  const form = new URLSearchParams(await c.req.text());
  if (isSameSecret(form.get('csrf') ?? '', csrf)) return form;
  throw new Problem(403, 'This form is from an earlier session, so nothing was recorded. Check it, and send it again.');
}

/** The fields that hold somebody's own words, without a path's prefix. */
const TEXT_LABELS = new Map([
  ['reason', 'Reason'],
  ['text', 'Note'],
  ['caller', 'Who made the change'],
  ['owner', 'New owner'],
  ['rollback', 'How to roll back'],
  ['set', 'Parameters'],
  ['ref', 'Your own branch'],
]);

/** A posted form. It knows which fields the answer has put back into a form, so that the rest can be shown as text. */
export class Typed {
  isRecorded = false;
  private readonly putBack = new Set<string>();

  constructor(readonly fields: URLSearchParams) {}

  /** A form that states no purpose is taken to be for any form of its decision. */
  isFor(decision: MessageName, purpose: string): boolean {
    return this.fields.get('decision') === decision && (this.fields.get('purpose') ?? purpose) === purpose;
  }

  take(name: string): string | undefined {
    this.putBack.add(name);
    return this.fields.get(name) ?? undefined;
  }

  /** The text that is neither recorded nor in a form. */
  leftOver(): [label: string, text: string][] {
    if (this.isRecorded) return [];
    return [...this.fields].flatMap(([name, text]): [string, string][] => {
      const label = TEXT_LABELS.get(name.slice(name.indexOf(':') + 1));
      return label && text.trim() && !this.putBack.has(name) ? [[label, text]] : [];
    });
  }
}

/** These differ between two pages that show the same form. */
const PAGE_FIELDS = ['csrf', 'terms', 'seen'];

/** The same for every copy of a form that one person sends with the same input. */
export function requestIdOf(form: URLSearchParams, { name }: User, page: string): string | undefined {
  if (!form.has('once')) return undefined;
  const input = [...form].filter(([field]) => !PAGE_FIELDS.includes(field));
  return createHash('sha256')
    .update(JSON.stringify([name, page, input]))
    .digest('hex')
    .slice(0, 24);
}

/** Each path's fields are prefixed with the path, so that the fields of a path that was not chosen are ignored. */
export const pathFieldName = (path: string, name: string): string => `${path}:${name}`;

/**
 * Encodes an address for a form. Otherwise a browser would rewrite its line breaks, and the page would escape its
 * invisible characters.
 */
export const packAddress = (address: string): string => Buffer.from(address).toString('base64url');

/** A case as it is shown, as the value of a checkbox. */
export const packCase = ({ environment, id, digest, seen }: SeenCase): string =>
  `${environment}/${id}/${digest}/${seen}`;

export function unpackCase(packed: string): SeenCase {
  const [environment = '', id = '', digest = '', seen = ''] = packed.split('/');
  return { environment, id, digest, seen };
}

function timeAfter(text: string | undefined): string | undefined {
  const duration = text === undefined ? undefined : parseDuration(text);
  // Text that is not a duration is passed on, and the message's validation refuses it.
  return duration === undefined || duration > Date.now() ? text : instant(Date.now() + duration);
}

/** Parses one `NAME=VALUE` from each line. */
function parseOverrides(text: string | undefined): Record<string, string> | undefined {
  const lines = text?.split('\n').filter((line) => line.trim());
  if (!lines) return undefined;
  const pairs = lines.map((line): [string, string] => {
    const setting = parseSetting(line);
    if (!setting) throw new Problem(400, 'Each line of an override is NAME=VALUE.');
    return [setting.name, setting.value.trim()];
  });
  if (new Map(pairs).size < pairs.length) throw new Problem(400, 'The override gives one parameter twice.');
  return Object.fromEntries(pairs);
}

/** Turns a form into the payload of a workflow message. The message's own schema validates it afterwards. */
export function formToMessage(form: URLSearchParams, name: MessageName): Record<string, unknown> {
  const text = (key: string): string | undefined => {
    const value = form.get(key)?.replaceAll('\r\n', '\n').trim();
    return value === '' ? undefined : value;
  };
  const common = { actor: text('actor') };
  if (name === 'note') return { ...common, text: text('text'), holdUntil: timeAfter(text('hold')) };
  if (name === 'pause') return { ...common, until: timeAfter(text('for')), reason: text('reason') };
  if (name === 'assign') return { ...common, owner: text('owner'), reason: text('reason') };
  if (name === 'accept') return { ...common, reason: text('reason') };
  const onFindings = { ...common, digest: text('digest'), terms: text('terms'), reason: text('reason') };
  if (name === 'reject') return onFindings;
  if (name !== 'approve') return common;

  const path = text('path');
  const own = (key: string): string | undefined => text(pathFieldName(path ?? '', key));
  const allowDestroy = form.getAll('allowDestroy').map((packed) => Buffer.from(packed, 'base64url').toString());
  const untracked = text('acceptUntracked');
  return {
    ...onFindings,
    path,
    caller: text('caller'),
    ref: own('ref'),
    into: own('into'),
    forAll: own('forAll') ? true : undefined,
    expires: own('expires'),
    rollback: own('rollback'),
    set: parseOverrides(own('set')),
    acceptCost: own('acceptCost') ? true : undefined,
    allowDestroy: allowDestroy.length ? allowDestroy : undefined,
    acceptUntracked: untracked === undefined ? undefined : Number(untracked),
    acceptUnchecked: text('acceptUnchecked') ? true : undefined,
  };
}
