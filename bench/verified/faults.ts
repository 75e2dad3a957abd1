// Ways to make the product wrong, which show that the oracle notices.
import type { Cloud } from '../../src/ports/cloud.js';
import type { EngineSession } from '../../src/ports/engine-session.js';

export interface Fault {
  /** Changes what the product is heard to say of a reconcile that has ended. */
  outcome?: string;
  /** The same for a check. */
  verdict?: string;
  cloud?: (cloud: Cloud) => Cloud;
  session?: (session: EngineSession) => EngineSession;
}

const answering =
  (presence: 'exists' | 'gone'): Fault['cloud'] =>
  (cloud) => ({ ...cloud, feeds: { ...cloud.feeds, probe: () => Promise.resolve(presence) } });

function withoutIgnoredChanges(session: EngineSession): EngineSession {
  const prepare = session.prepare.bind(session);
  const tracked = session.tracked.bind(session);
  session.prepare = async () => ({ ...(await prepare()), ignoredChanges: [] });
  session.tracked = async (plan) => (await tracked(plan)).map((resource) => ({ ...resource, ignored: [] }));
  return session;
}

export const FAULTS = {
  'every outcome is verified': { outcome: 'verified' },
  'no outcome is verified': { outcome: 'closed' },
  'every verdict is clean': { verdict: 'clean' },
  'the cloud says that everything exists': { cloud: answering('exists') },
  'the cloud says that everything is gone': { cloud: answering('gone') },
  'ignore_changes is withheld': { session: withoutIgnoredChanges },
} satisfies Record<string, Fault>;

export type FaultName = keyof typeof FAULTS;
