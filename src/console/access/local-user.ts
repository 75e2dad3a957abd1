// Where nobody signs in, a name is taken on trust. The console's own account says nothing of who sits at the browser.
import { DAY } from '../../domain/time.js';
import { Problem } from '../problem.js';
import type { SiteContext, Visit } from '../visit.js';
import type { User } from './roles.js';
import { derive, SignedCookie } from './secrets.js';

const LONGEST_NAME = 256;

/** `usualName` is for a request that gives no name. */
export function localUsers(key: Buffer, usualName = 'unnamed'): (c: SiteContext) => Promise<User> {
  const names = new SignedCookie<string>('driftwarden-name', derive(key, 'name'), 365 * DAY, false);
  const csrf = derive(key, 'csrf');
  return async (c) => {
    const typed = c.var.typed?.fields.get('actor')?.trim() ?? '';
    const isNew = typed !== '' && typed.length <= LONGEST_NAME;
    if (isNew) await names.write(c, typed);
    const typedName = isNew ? typed : await names.read(c);
    return { name: typedName ?? usualName, typedName, groups: [], via: 'local', csrf };
  };
}

/** The name that a message is recorded under. `own` is the one that the console knows its sender by. */
export function actorOf(
  { user, typed }: Visit,
  { actor, allowDestroy }: Record<string, unknown>,
  own: string,
): unknown {
  if (user.via !== 'local') return own;
  if (actor !== undefined && actor !== null) return actor;
  if (typed?.fields.has('actor')) throw new Problem(400, 'Fill in "Your name".');
  if (Array.isArray(allowDestroy) && allowDestroy.length > 0)
    throw new Problem(
      400,
      'A destroy takes two people, so its second approver has to give their own name, in "actor".',
    );
  return own;
}
