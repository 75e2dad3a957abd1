import { randomUUID } from 'node:crypto';
import type { Context } from 'hono';
import type { OidcSettings } from '../../config/console.js';
import { DAY } from '../../domain/time.js';
import type { FleetSnapshot } from '../../operator/fleet/fleet.js';
import type { Services } from '../services.js';
import type { Identity } from './identity.js';
import type { Identified } from './provider.js';
import { groupsNamedIn, type User } from './roles.js';
import { derive, SignedCookie } from './secrets.js';

const YEAR = 365 * DAY;
const MARK_LENGTH = 8;

interface Session {
  browser: string;
  name: string;
  identity: Identity;
  /** The marks of the user's groups, joined. */
  marks: string;
}

/** Sessions live in cookies, so any console that shares the store can answer any request. */
export class Sessions {
  private readonly session: SignedCookie<Session>;
  private readonly browser: SignedCookie<string>;
  private readonly marked = new WeakMap<FleetSnapshot, Map<string, string>>();

  constructor(
    private readonly services: Pick<Services, 'fleet' | 'formerAccess'>,
    private readonly key: Buffer,
    { sessionLength }: OidcSettings,
    isSecure: boolean,
  ) {
    this.session = new SignedCookie('driftwarden-session', derive(key, 'session'), sessionLength, isSecure);
    this.browser = new SignedCookie('driftwarden-browser', derive(key, 'browser'), YEAR, isSecure);
  }

  /** Runs before a sign-in, so that tabs that come back together agree on the browser's id. */
  async markBrowser(c: Context): Promise<void> {
    await this.browser.write(c, (await this.browser.read(c)) ?? randomUUID());
  }

  /** A person may be in hundreds of groups and a cookie is small, so it holds a short mark of each configured one. */
  async start(c: Context, { name, groups, identity }: Identified): Promise<void> {
    const marks = [...(await this.groupsByMark())].flatMap(([mark, group]) => (groups.includes(group) ? [mark] : []));
    const browser = (await this.browser.read(c)) ?? randomUUID();
    await this.session.write(c, { browser, name, identity, marks: marks.join('') });
  }

  async read(c: Context): Promise<(Identified & Pick<User, 'csrf'>) | undefined> {
    const session = await this.session.read(c);
    if (!session) return undefined;
    const { browser, name, identity, marks } = session;
    const known = await this.groupsByMark();
    const groups = (marks.match(new RegExp(`.{${MARK_LENGTH}}`, 'g')) ?? []).flatMap((mark) => known.get(mark) ?? []);
    // A form stays valid when the same person signs in again in the same browser.
    return { name, groups, identity, csrf: derive(this.key, 'csrf', browser, identity.issuer, identity.subject) };
  }

  end(c: Context): void {
    this.session.clear(c);
  }

  private async groupsByMark(): Promise<Map<string, string>> {
    const snapshot = await this.services.fleet.current();
    const markOf = (group: string): string => derive(this.key, 'group', group).slice(0, MARK_LENGTH);
    const lists = await this.services.formerAccess.lists(snapshot);
    const marked =
      this.marked.get(snapshot) ??
      new Map(groupsNamedIn(snapshot.config, lists).map((group) => [markOf(group), group]));
    this.marked.set(snapshot, marked);
    return marked;
  }
}
