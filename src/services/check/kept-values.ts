import { findingKey, mayBeLiveChange, type Finding } from '../../domain/findings/finding.js';
import type { StatePoint } from '../../domain/fixes/state-point.js';
import type { RawComparison } from '../../domain/plan/comparison.js';
import { withKeptValues, type KeptResource } from '../../domain/plan/kept-values.js';
import type { GoneFinding } from '../../domain/proof/destruction.js';
import type { KeyedHash } from '../../domain/secrets/redactor.js';
import type { Store } from '../../infra/store/store.js';
import { StoredPlans } from '../stored-plans.js';

/** Any write of the state refreshes it, so what was kept counts only until the serial moves. */
const versionOf = (state: StatePoint | undefined): string | undefined =>
  state?.lineage ? `${state.lineage} ${String(state.serial)}` : undefined;

/** Remembers the live changes that the code has just taken in. */
export async function rememberKept(
  store: Store,
  { environment, checkId }: { environment: string; checkId: string },
  goneFindings: GoneFinding[],
  { findings, state }: { findings: Finding[]; state?: StatePoint },
): Promise<void> {
  const remaining = new Set(findings.map(findingKey));
  const kept = goneFindings.filter(
    ({ finding, fates }) =>
      mayBeLiveChange(finding.cause) &&
      !finding.member &&
      !remaining.has(findingKey(finding)) &&
      fates.every((outcome) => outcome === 'kept'),
  );
  const version = versionOf(state);
  if (kept.length === 0 || !version) return;
  const earlier = await store.keptValues(environment);
  const values = earlier?.version === version ? earlier.values : {};
  for (const { finding } of kept) {
    const paths = [...(values[findingKey(finding)]?.paths ?? []), ...finding.attributes.map(({ path }) => path)];
    values[findingKey(finding)] = { checkId, paths };
  }
  await store.saveKeptValues(environment, { version, values });
}

/** The plan as if the state already held the kept values, and the secrets of the earlier plans that those values came from. */
export async function applyKeptValues(
  comparison: RawComparison,
  state: StatePoint | undefined,
  { store, environment, keyedHash }: { store: Store; environment: string; keyedHash: KeyedHash },
): Promise<{ comparison: RawComparison; secrets: string[] }> {
  const known = await store.keptValues(environment);
  const { plan } = comparison;
  if (!plan || !known || known.version !== versionOf(state)) return { comparison, secrets: [] };
  const plans = new StoredPlans(store, environment, keyedHash);
  const kept: KeptResource[] = [];
  const read = new Set<RawComparison>();
  for (const [key, { checkId, paths }] of Object.entries(known.values)) {
    if (!(await store.hasPlan({ environment, checkId }))) continue;
    const earlier = await plans.open(checkId);
    const change = earlier.index.changes.get(key);
    kept.push({ address: change?.address ?? key, live: change?.before ?? null, paths });
    read.add(earlier.comparison);
  }
  return {
    comparison: { ...comparison, plan: withKeptValues(plan, kept) },
    secrets: [...read].flatMap(({ secrets }) => secrets()),
  };
}
