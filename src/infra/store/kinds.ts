import type { z } from 'zod';
import { upgradeEndedReconcile, upgradeState } from '../../domain/upgrades.js';
import * as shapes from './shapes.js';
import * as upgrades from './upgrades.js';

export interface Kind {
  /** A pattern for the keys of this kind. `*` matches any part of one name. */
  path: string;
  shape: z.ZodType;
  /** Brings a document that has passed `shape` to today's form. */
  upgrade?: (document: never) => object;
  /** Tells a person what a damaged document of this kind holds up, and how to repair it. */
  advice: string;
}

const OF_A_CHECK =
  "Whatever needs this check fails. Restore the file from a backup, or delete the check's folder: the open cases that rest on it then wait for a note.";
const OF_AN_ATTEMPT =
  'That attempt at a fix cannot be shown or published. Restore it from a backup, or delete it after a check has planned the fix again.';
const OF_THE_RECORD =
  'That part of the record cannot be shown, and nothing else is held up. Restore it from a backup, or delete it.';
const OF_A_LISTING =
  'The unmanaged resources are not checked. The next listing writes it again. You can also delete it.';
const OF_AN_ENDING =
  'It cannot be shown, and retention skips this environment. Restore it from a backup, or delete it.';

/** Every kind of JSON document in the store. Each reader decides whether it can do without a damaged document. */
export const KINDS: Kind[] = [
  {
    path: 'environments/*/checkpoint.json',
    shape: shapes.CHECKPOINT,
    upgrade: upgradeState,
    advice:
      'A workflow that is running writes it again when it next saves; otherwise checks and decisions wait for it. Restore it from a backup. Deleting it gives up the open cases and their approvals.',
  },
  { path: 'environments/*/checks/*/report.json', shape: shapes.REPORT, upgrade: upgrades.report, advice: OF_A_CHECK },
  {
    path: 'environments/*/checks/*/facts.json',
    shape: shapes.PLAN_FACTS,
    upgrade: upgrades.planFacts,
    advice: OF_A_CHECK,
  },
  {
    path: 'environments/*/checks/*/ledger-*.json',
    shape: shapes.SNAPSHOT,
    upgrade: upgrades.snapshot,
    advice: OF_A_CHECK,
  },
  {
    path: 'environments/*/previews/*/report.json',
    shape: shapes.REPORT,
    upgrade: upgrades.report,
    advice: OF_THE_RECORD,
  },
  { path: 'environments/*/fixes/*/*/fix.json', shape: shapes.FIX, upgrade: upgrades.fix, advice: OF_AN_ATTEMPT },
  {
    path: 'environments/*/fixes/*/*/plan.proposal.json',
    shape: shapes.PROPOSAL,
    upgrade: upgrades.proposal,
    advice: OF_AN_ATTEMPT,
  },
  {
    path: 'environments/*/fixes/*/*/impact-*.json',
    shape: shapes.IMPACT,
    upgrade: upgrades.impact,
    advice: OF_AN_ATTEMPT,
  },
  { path: 'environments/*/journal/*.json', shape: shapes.JOURNAL, advice: OF_THE_RECORD },
  { path: 'environments/*/reconciles/*/journal/*.json', shape: shapes.JOURNAL, advice: OF_THE_RECORD },
  {
    path: 'environments/*/reconciles/*/record.json',
    shape: shapes.ENDED_RECONCILE,
    upgrade: upgradeEndedReconcile,
    advice: OF_AN_ENDING,
  },
  { path: 'environments/*/cases/*.json', shape: shapes.ENDED_CASE, upgrade: upgrades.endedCase, advice: OF_AN_ENDING },
  {
    path: 'environments/*/history/*.json',
    shape: shapes.HISTORY,
    advice: "Checks go on. Restore it from a backup, or delete it: its lines are made again from the checks' reports.",
  },
  {
    path: 'environments/*/drifted.json',
    shape: shapes.DRIFTED,
    upgrade: upgrades.driftHistory,
    advice: 'Checks go on, but no case is marked as a repeat. Restore it from a backup, or delete it to count afresh.',
  },
  {
    path: 'environments/*/kept.json',
    shape: shapes.KEPT,
    advice:
      'A check that reads its plan is unknown. Restore it from a backup, or delete it: causes may then be wrong until the next apply.',
  },
  {
    path: 'environments/*/members.json',
    shape: shapes.MEMBERS,
    upgrade: upgrades.members,
    advice:
      'Checks are unknown. Restore it from a backup. If you delete it, the undeclared members that are live count as older than the first check.',
  },
  {
    path: 'environments/*/objects.json',
    shape: shapes.OBJECTS,
    advice:
      'Checks are unknown. Restore it from a backup. If you delete it, the next check compares its objects with those of the last plan, if that was read.',
  },
  { path: 'environments/*/state-key.json', shape: shapes.STATE_KEY, advice: 'The next check writes it again.' },
  {
    path: 'environments/*/locks/*.json',
    shape: shapes.LOCK_NOTE,
    advice: "A lock that its plan left is not recognised as driftwarden's own. Delete it.",
  },
  {
    path: 'environments/*/outbox/*.json',
    shape: shapes.NOTICE,
    advice: 'That notice is not sent, and later ones are. Restore it from a backup, or delete it.',
  },
  {
    path: 'environments/*/channels/*.json',
    shape: shapes.CHANNEL,
    advice: 'The next notice writes it again, and the channel may get a notice twice. You can also delete it.',
  },
  {
    path: 'bequests/*/*.json',
    shape: shapes.PENDING_IMPORTS,
    advice:
      'Checks are unknown. Restore it from a backup. If you delete it, what that adoption or pick left to import is no longer reported.',
  },
  { path: 'environments/*/listings.json', shape: shapes.SCOPE_LISTINGS, advice: OF_A_LISTING },
  { path: 'inventories/*.json', shape: shapes.LISTING, advice: OF_A_LISTING },
  {
    path: 'indexes/*',
    shape: shapes.INDEX,
    upgrade: upgrades.index,
    advice:
      'The watch and the other environments do not know the resources in it. Delete it, and run a check to rebuild it.',
  },
  {
    path: 'feeds/*.json',
    shape: shapes.FEED,
    upgrade: upgrades.feed,
    advice:
      'That log is not polled, and the checks that look for unmanaged resources in it are unknown. Restore it from a backup. If you delete it, their cases end as closed.',
  },
  {
    path: 'listeners/*.json',
    shape: shapes.LISTENING,
    advice: 'A worker that listens to that event queue writes it again within a minute. You can also delete it.',
  },
  {
    path: 'roots/*.json',
    shape: shapes.ROOTS,
    advice:
      'Commands do not know the roots of its globs until a worker, or "driftwarden doctor", has listed them again.',
  },
  {
    path: 'destinations/*.json',
    shape: shapes.DESTINATION,
    advice: 'The next notice writes it again, and a channel may get a notice twice. You can also delete it.',
  },
  {
    path: 'access.json',
    shape: shapes.ACCESS,
    advice:
      'Nobody who signs in has a role in an environment that has left the configuration. Restore it from a backup, or delete it to give up those lists.',
  },
  {
    path: 'people/*.json',
    shape: shapes.PERSON,
    advice: "That person's access tokens are refused until they sign in with a browser again. You can also delete it.",
  },
  { path: 'prices/*.json', shape: shapes.PRICES, advice: 'The next lookup writes it again. You can also delete it.' },
];

const PATTERNS = KINDS.map(({ path }) => new RegExp(`^${path.replaceAll('.', '\\.').replaceAll('*', '[^/]+')}$`));

export function kindOf(key: string): Kind | undefined {
  return KINDS[PATTERNS.findIndex((pattern) => pattern.test(key))];
}

/** Undefined for a file that all environments share. */
export function environmentOf(key: string): string | undefined {
  return /^(?:environments\/|bequests\/|indexes\/[^.]*\.)([^/]+)/.exec(key)?.[1];
}

export function adviceOn(key: string): string {
  return kindOf(key)?.advice ?? (key.includes('/checks/') ? OF_A_CHECK : 'Restore it from a backup.');
}
