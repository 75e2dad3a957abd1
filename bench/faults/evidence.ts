import pLimit from 'p-limit';
import type { StateCall } from '../../sandbox/state-backend.js';
import type { Answered } from './flaky.js';
import type { StoreFiles } from './store-files.js';

/** One that Temporal confirmed. */
export interface Decision {
  actor: string;
  answer: 'taken' | 'accepted' | 'refused';
}

export interface Drift {
  address: string;
  from: number;
  /** In a cloud: who made it, a value that no other drift has, and the dollars that it adds to a month. */
  made?: { by: string; value: string; monthly?: number };
  /** What was really done about it. */
  cure?: { by: 'update-code' | 'revert-live'; at: number };
  isSettled?: true;
}

/** A damaged file that the product had read, and that was still there when a person asked what was wrong. */
export interface Inquiry {
  key: string;
  answer: string;
}

export interface ShownFinding {
  address: string;
  member?: { name: string };
  attributes: { path: string; live: unknown }[];
  caller: { name: string } | null;
  attribution?: { callers: { name: string }[] };
  cost?: { keepLive: number | null; fetchedAt: string | null; stale?: true };
}

/** What the product wrote down of one environment. */
export interface Claims {
  journal: { number: number; at: string; type: string; text: string; actor?: string; case?: string }[];
  checks: {
    verdict: string;
    findings: ShownFinding[];
    check: { id: string; startedAt: string; finishedAt: string; exitCode: number | null };
  }[];
  /** Each look at the audit log writes one. */
  snapshots: { checkId: string; cases: { members: { finding: ShownFinding }[] }[] }[];
  reconciles: {
    outcome: string;
    checkId: string;
    cases: { kind: string; openedAt: string; addresses: string[]; approval: { path: string } | null }[];
  }[];
}

/** What happened to one environment, as the people and the services saw it, beside what the product says. */
export interface Evidence extends Claims {
  name: string;
  decisions: Decision[];
  drifts: Drift[];
  repointed: number[];
  inquiries: Inquiry[];
  /** By check, the verdict that the checkpoint showed at the time. */
  verdictsSeen: Record<string, string>;
  /** Of its own state, of the probe that its plans read, and of the empty one that it may be pointed at. */
  stateCalls: StateCall[];
  /** What IAM told the product of its user. Null if the environment is in no cloud. */
  listings: Answered[] | null;
  /** What the price list told the product, for any environment. */
  priceAnswers: Answered[];
  issues: number[];
  pulls: { number: number; head: string; state: string }[];
}

/** From the files, with none of the product's code. */
export async function claimsIn(store: StoreFiles, environment: string): Promise<Claims> {
  const keys = await store.keys(`environments/${environment}`);
  const inTurn = pLimit(8);
  const parse = async <T>(key: string): Promise<T> => JSON.parse(String(await store.read(key))) as T;
  const read = <T>(pattern: RegExp): Promise<T[]> =>
    Promise.all(keys.filter((key) => pattern.test(key)).map((key) => inTurn(() => parse<T>(key))));
  const entries = (await read<{ entries: Claims['journal'] }>(/journal\/\d+\.json$/)).flatMap((batch) => batch.entries);
  return {
    journal: [...new Map(entries.map((entry) => [entry.number, entry])).values()].sort((a, b) => a.number - b.number),
    checks: await read(/\/checks\/.*\/report\.json$/),
    snapshots: await read(/\/checks\/.*\/ledger-\d+\.json$/),
    reconciles: await read(/\/reconciles\/.*\/record\.json$/),
  };
}
