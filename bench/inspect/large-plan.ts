import { readFileSync } from 'node:fs';
import { packageFile } from '../../src/infra/files/paths.js';

interface Change {
  address: string;
  change: { before: unknown; before_sensitive: unknown };
}

interface RecordedPlan {
  resource_changes: Change[];
  resource_drift: Change[];
  prior_state: { values: { root_module: { resources: { address: string }[] } } };
  planned_values: { root_module: { resources: { address: string }[] } };
}

const fixture = (name: string): unknown =>
  JSON.parse(readFileSync(packageFile(`test/fixtures/aws-mixed/${name}`), 'utf8'));

/** The ids, the names and the secrets of the recorded estate, of which each copy has its own. */
const OWN_TEXTS =
  /\b(?:i|sg|vpc|subnet|eni|vol|acl|rtb)-[\da-f]{17}|\/db\/password|\bjobs(?=\\*")|(?<="(?:name|Name)":")(?:web|main)(?=")|[\w-]*canary[\w-]*/g;

/** The instance's two addresses, which its host names repeat with dashes. */
const OWN_ADDRESSES = /\b(10[.-]237|54[.-]214)([.-])\d+[.-]\d+/g;

function copyOf<T>(part: T, copy: number): T {
  const suffix = copy.toString(16).padStart(5, '0');
  const text = JSON.stringify(part)
    .replace(OWN_TEXTS, (own) => own + suffix)
    .replace(OWN_ADDRESSES, (_, network: string, dot: string) => [network, (copy >> 8) % 256, copy % 256].join(dot));
  return JSON.parse(text) as T;
}

/** Copies of a real plan's five live resources. In every `period`th copy they drift as they really did. */
export function largePlan(resources: number, period: number): string {
  const plan = fixture('plan.json') as RecordedPlan;
  const live = plan.resource_changes.filter(({ change }) => change.before !== null);
  const unchanged = live.map(({ change: { before, before_sensitive }, ...rest }) => ({
    ...rest,
    change: {
      actions: ['no-op'],
      before,
      after: before,
      after_unknown: {},
      before_sensitive,
      after_sensitive: before_sensitive,
    },
  }));
  const copies = Array.from({ length: resources / live.length }, (_, copy) => copy);
  const each = <T extends { address: string }>(partsOf: (isDrifted: boolean) => T[]): T[] =>
    copies.flatMap((copy) =>
      partsOf(copy % period === 0)
        .filter((part) => live.some(({ address }) => address === part.address))
        .map((part) => ({
          ...copyOf(part, copy),
          ...('name' in part && { name: part.name }),
          address: `${part.address}[${copy}]`,
          index: copy,
        })),
    );
  return JSON.stringify({
    ...plan,
    planned_values: { root_module: { resources: each(() => plan.planned_values.root_module.resources) } },
    resource_drift: each((isDrifted) => (isDrifted ? plan.resource_drift : [])),
    resource_changes: each<Change>((isDrifted) => (isDrifted ? live : unchanged)),
    prior_state: { values: { root_module: { resources: each(() => plan.prior_state.values.root_module.resources) } } },
  });
}

/** The recorded events, for one copy after another. */
export function largeLog(events: number): string {
  const { Events } = fixture('cloudtrail.json') as { Events: unknown[] };
  const all = Array.from({ length: events }, (_, index) => {
    const event = JSON.stringify(copyOf(Events[index % Events.length], Math.floor(index / Events.length)));
    return event.replaceAll('00000000-0000-4000', `${String(index).padStart(8, '0')}-0000-4000`);
  });
  return `{"Events":[${all.join()}]}`;
}
