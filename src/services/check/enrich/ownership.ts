import pLimit from 'p-limit';
import { keysKnownTo, unlistable, untrackedIn, withContents, type Listing } from '../../../domain/estate/contents.js';
import type { Ownership, StateAddress } from '../../../domain/estate/facts.js';
import type { Fleet } from '../../../domain/estate/resource-index.js';
import { textOf } from '../../../domain/estate/tracked.js';
import { findingKey, isLeaving, type EnrichedFinding } from '../../../domain/findings/finding.js';
import type { Analysis } from '../../../domain/plan/analyse.js';
import { MINUTE } from '../../../domain/time.js';
import { CLOUD_RULES } from '../../../modules/clouds/index.js';
import { loadAllEngines } from '../../../modules/engines/index.js';
import type { HomeFinder, UnownedResource } from '../../../ports/engine.js';
import { byFindingKey, type Located, type NamedInClouds } from '../../presence.js';
import type { EnrichmentContext } from '../context.js';

const PARALLEL_LISTINGS = 6;
/** The time limit for all of a check's listings together. A slow cloud must not hold back the report of the destroys themselves. */
const LISTING_TIME = 3 * MINUTE;

interface OwnershipContext extends EnrichmentContext {
  analysis: Analysis;
  named: NamedInClouds;
  others: Fleet;
}

async function listContents(
  destroys: EnrichedFinding[],
  located: Located,
  { named, signal }: OwnershipContext,
): Promise<Map<EnrichedFinding, Listing>> {
  const inTime = AbortSignal.any([signal, AbortSignal.timeout(LISTING_TIME)]);
  const list = async (finding: EnrichedFinding): Promise<Listing> => {
    const { cloud, resource } = located.get(findingKey(finding)) ?? {};
    if (!cloud || !resource) return unlistable(finding.type, CLOUD_RULES);
    return cloud.inventory.list(resource, named.get(cloud) ?? [], inTime).catch(() => {
      signal.throwIfAborted();
      return { notChecked: 'the cloud did not answer in time' };
    });
  };
  const inTurn = pLimit(PARALLEL_LISTINGS);
  return new Map(await Promise.all(destroys.map(async (finding) => [finding, await inTurn(list, finding)] as const)));
}

/** Any engine's root may declare a resource, whichever engine plans this environment. */
async function findHomes({ checkout, config, environment }: OwnershipContext): Promise<HomeFinder> {
  const watched = [...config.environments.values()]
    .filter(({ repo }) => repo === environment.repo)
    .map(({ directory }) => directory);
  const [engines, files] = await Promise.all([loadAllEngines(), checkout.files()]);
  const finders = await Promise.all(
    engines.flatMap((engine) => engine.homeFinder?.(checkout.folder, files, watched) ?? []),
  );
  return (resource) => finders.map((find) => find(resource)).find(Boolean);
}

const mayBelongElsewhere = (finding: EnrichedFinding): boolean =>
  isLeaving(finding) || finding.importing === true || finding.cause === 'unmanaged';

/** Adds what each destroy would take with it, and which other code declares those resources, an orphan or an import. */
export async function withOwnersAndContents(
  findings: EnrichedFinding[],
  context: OwnershipContext,
): Promise<EnrichedFinding[]> {
  const { analysis, named, others } = context;
  const located = byFindingKey(named, analysis.index.shown);
  const known = keysKnownTo([...named.values()].flat());
  const listings = await listContents(
    findings.filter(({ destructive }) => destructive),
    located,
    context,
  );
  const needsHomes =
    findings.some(
      (finding) => finding.cause === 'unmanaged' || (mayBelongElsewhere(finding) && located.has(findingKey(finding))),
    ) || [...listings.values()].some((listing) => untrackedIn(listing, known).length);
  // A home is only a hint, so somebody else's broken root does not fail this check.
  const homeOf = needsHomes ? await findHomes(context).catch(() => undefined) : undefined;
  const ownership = (managedBy: StateAddress[], wanted: UnownedResource): Ownership =>
    managedBy.length ? { managedBy } : { home: homeOf?.(wanted) };

  const ownershipOf = (finding: EnrichedFinding): Ownership => {
    const { address, type, identity, cause } = finding;
    if (cause === 'unmanaged') return ownership([], { id: address, type, name: identity.name });
    const { names, values } = located.get(findingKey(finding))?.resource ?? {};
    if (!names || !mayBelongElsewhere(finding)) return {};
    const claimants = others.claimantsOf(names.claim);
    const managers = claimants.length ? claimants : others.managersOf(names.keys[0] ?? '');
    return ownership(managers, { id: textOf(values, 'id'), type, values });
  };
  return findings.map((finding) => {
    const owned = { ...finding, ...ownershipOf(finding) };
    const listing = listings.get(finding);
    if (!listing) return owned;
    return withContents(owned, listing, known, analysis.redactor, (thing) =>
      ownership(others.managersOf(thing.key), thing),
    );
  });
}
