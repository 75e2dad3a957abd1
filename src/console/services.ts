import type { Config } from '../config/schema.js';
import { readLocalAddress } from '../infra/temporal/target.js';
import { Fleet } from '../operator/fleet/fleet.js';
import { History } from '../operator/history.js';
import type { Operator } from '../operator/operator.js';
import { ViewCache } from '../operator/view-cache.js';
import { workflowIdOf } from '../workflows/contracts.js';
import { FormerAccess } from './access/roles.js';

export type Log = Record<'info' | 'warn' | 'error', (message: string) => void>;

/** The objects that live as long as the console runs. */
export interface Services {
  fleet: Fleet;
  history: History;
  views: ViewCache;
  formerAccess: FormerAccess;
  log: Log;
  /**
   * The settings at start-up. They are not reloaded, because an edit must not turn off sign-in while the console is
   * reachable.
   */
  settings: Omit<Config['console'], 'access'>;
  /** Signs cookies, form tokens and decisions. All consoles that share a store have the same key. */
  key: Buffer;
  temporalLink: (environment: string) => string | null;
}

export async function createServices(operator: Operator, log: Log): Promise<Services> {
  const { config, store, target } = operator;
  const fleet = new Fleet(operator, (message) => {
    log.error(message);
  });
  const local = target.from === 'local' ? await readLocalAddress(config.dataFolder) : undefined;
  const ui = config.console.temporalUi?.replace(/\/$/, '') ?? (local && `http://127.0.0.1:${local.uiPort}`);
  const workflows = ui && `${ui}/namespaces/${encodeURIComponent(target.namespace)}/workflows`;
  return {
    fleet,
    history: new History(store, fleet.records),
    views: new ViewCache(),
    log,
    formerAccess: new FormerAccess((message) => {
      log.warn(message);
    }),
    settings: config.console,
    key: await store.consoleKey(),
    temporalLink: (environment) => (workflows ? `${workflows}/${encodeURIComponent(workflowIdOf(environment))}` : null),
  };
}
