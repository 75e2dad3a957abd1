import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { parseConfig } from '../../src/config/load.js';
import { openStore } from '../../src/config/store.js';
import { githubHost } from '../../src/modules/git-hosts/github/host.js';
import { github } from '../../src/modules/git-hosts/github/index.js';
import { openNotifiers } from '../../src/modules/notifiers/index.js';
import { issueNotifier } from '../../src/modules/notifiers/issue/notifier.js';
import { describeIssue } from '../../src/report/issue.js';
import { queueNotices, wakeChannels } from '../../src/services/notify/announce.js';
import { deliverNext, Lanes } from '../../src/services/notify/deliver.js';

const unpaced = { key: () => ({ schedule: () => Promise.resolve() }) } as never;
export const HURRIED = {
  request: 60_000,
  step: 120_000,
  backOff: 1,
  throttle: { write: unpaced, notifications: unpaced, retryAfterBaseValue: 1 },
};

export function hurriedIssueNotifier(environment, parentEnv) {
  const gitHost = { ...githubHost(environment.github, parentEnv, HURRIED), textLimit: github.textLimit };
  return issueNotifier(environment.notify.issue, { environment, gitHost } as never);
}

export function configWith(settings, name = 'prod', rest = {}) {
  const usual = { engine: 'terraform', repo: 'r', schedule: '@daily', owner: 'team' };
  return parseConfig(stringify({ environments: { [name]: { ...usual, ...settings } }, ...rest }), '/c/c.yaml');
}

/** Environments e1, e2 and so on, which all have these settings. */
export function fleetWith(count, settings, rest = {}) {
  const defaults = { engine: 'terraform', repo: 'r', schedule: '@daily', owner: 'team', ...settings };
  const names = Array.from({ length: count }, (_, index) => `e${index + 1}`);
  const environments = Object.fromEntries(names.map((name) => [name, { directory: name }]));
  return parseConfig(stringify({ defaults, environments, ...rest }), '/c/c.yaml');
}

export const OPEN_PORT = { kind: 'exposure', reason: 'port 22 is open to the internet' };
export const STRANGER = { kind: 'caller', reason: 'nobody knows the caller' };

export const running = () => new AbortController().signal;

/** The worker's side of notifications, with a real store and real channels, and no Temporal or pacing. */
export function postOffice(folder, config, parentEnv, own = {}) {
  const store = openStore({ store: mkdtempSync(join(folder, 'store-')) });
  const woken = [];
  const logged = [];
  const dependencies = {
    store,
    parentEnv,
    describeIssue,
    config: () => Promise.resolve(office.config),
    log: { warn: (line) => logged.push(line) },
    client: { workflow: { signalWithStart: (_, { args }) => Promise.resolve(woken.push(args[1])) } },
    async openNotifiers(environment) {
      const all = [...(await openNotifiers(environment, parentEnv))].map(([channel, notifier]) => {
        const hurried = channel === 'issue' ? hurriedIssueNotifier(environment, parentEnv) : notifier;
        return [channel, { ...hurried, ...own[channel], gap: 0 }] as const;
      });
      return new Map(all);
    },
  } as never;
  const office = {
    config,
    store,
    logged,
    /** Saves a checkpoint, and gives the channels that this wakes. */
    async save(state) {
      await queueNotices(dependencies, office.config, state);
      await store.checkpoints.save(state);
      await wakeChannels(dependencies, office.config, state);
      state.unsavedJournal = [];
      return woken.splice(0).sort();
    },
    /** Until the channel is done, or has to wait. */
    async drain(channel, name = [...office.config.environments.keys()][0]) {
      for (;;) {
        const wait = await deliverNext(dependencies, new Lanes(), { name, channel }, running());
        if (wait !== 0) return wait;
      }
    },
    async tell(state) {
      for (const channel of await office.save(state)) await office.drain(channel, state.environment);
    },
  };
  return office;
}
