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
  throw new Problem(403, 'This form does not belong to your current session. Reload the page and try again.');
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
