import { trackedIn, type RefreshedState, type Tracked } from '../../../src/domain/estate/tracked.js';
import type { StatePoint } from '../../../src/domain/fixes/state-point.js';
import type { Json } from '../../../src/domain/json.js';
import {
  analyse,
  comparisonOfPlan,
  type AnalyseOptions,
  type Analysis,
  type PlanComparison,
} from '../../../src/domain/plan/analyse.js';
import type { ResourceSchemas, ValueSchema } from '../../../src/domain/plan/plan.js';
import { CLOUD_RULES } from '../../../src/modules/clouds/index.js';
import { readPlan } from '../../../src/modules/engines/terraform/plan/read-plan.js';
import type { EngineSession, PlanOutcome } from '../../../src/ports/engine-session.js';
import type { PreparedRoot } from '../../../src/ports/root.js';
import { ignoreEntryOf, JUSTIFICATION } from '../world/hcl.js';
import { isPending, planOf, type Change } from '../world/plan.js';
import { computedOf, isAcme, TYPES, type TypeName } from '../world/types.js';
import { attributeOf, nest } from '../world/values.js';
import { addressOf, blockAddressOf, blocksOf, MODULE, type World } from '../world/world.js';
import { ENGINE_VERSION, planJsonOf } from './plan-json.js';

const STATE_FILE = '/states/estate.tfstate';

function schemaOf(type: TypeName): ValueSchema {
  const collections: Record<string, ValueSchema> = { tags: { collection: 'map' }, ports: { collection: 'set' } };
  const fields = [
    ...TYPES[type].arguments.map((name): [string, ValueSchema] => [name, { setBy: 'code', ...collections[name] }]),
    ...computedOf(type).map((name): [string, ValueSchema] => [name, { setBy: 'provider' }]),
  ];
  return { fields: Object.fromEntries(fields) };
}

/** The built-in provider's schema is never read. */
function schemasOf(changes: Change[]): ResourceSchemas | undefined {
  const edited = changes.filter(({ type, action }) => type !== 'terraform_data' && /update|replace/.test(action));
  return edited.length ? Object.fromEntries(edited.map(({ type }) => [type, schemaOf(type)])) : undefined;
}

/** Says of the world what the real session would, with no process and no files. */
export class ModelledSession implements EngineSession {
  readonly secrets: string[] = [];
  private readonly changes: Change[];
  private json: Buffer | undefined;

  constructor(private readonly world: World) {
    this.changes = planOf(world);
  }

  prepare(): Promise<PreparedRoot> {
    const { world } = this;
    const ignoredChanges = blocksOf(world).flatMap((block) =>
      block.ignored.map((path) => ({
        address: blockAddressOf(block),
        type: block.type,
        attribute: ignoreEntryOf(path),
        file: 'main.tf',
        line: 1,
        reason: null,
        expires: null,
        ...(block.isJustified && JUSTIFICATION),
      })),
    );
    return Promise.resolve({
      engineVersion: ENGINE_VERSION,
      warnings: [],
      signIn: [],
      varFiles: [],
      paths: ['.'],
      otherInputs: '',
      providers: [...world.code.values()].some(({ type }) => isAcme(type)) ? ['acme', 'local'] : ['local'],
      modules: [
        { prefix: '', folder: '.' },
        { prefix: `module.${MODULE}.`, folder: undefined },
      ],
      forgotten: blocksOf(world, 'removed').map(blockAddressOf),
      ignoredChanges,
      stateKey: STATE_FILE,
    });
  }

  plan(): Promise<PlanOutcome> {
    const refreshed = this.changes.filter(({ stored, action }) => stored && action !== 'forget');
    return Promise.resolve({
      exitCode: this.changes.some(isPending) ? 2 : 0,
      evaluated: refreshed.length,
      isStateNew: refreshed.length === 0 && (this.world.state?.serial ?? 0) <= 1,
      hasRemarks: false,
      members: refreshed
        .map(({ address, before }) => `${address} ${before?.id ?? ''}`)
        .sort()
        .join('\n'),
    });
  }

  show(): Promise<PlanComparison> {
    const json = { driftwarden_schemas: schemasOf(this.changes), ...planJsonOf(this.world, this.changes) };
    this.json = Buffer.from(JSON.stringify(json));
    return Promise.resolve(comparisonOfPlan(readPlan(this.json, 'The modelled plan', true)));
  }

  analyse({ plan }: PlanComparison, options: AnalyseOptions): Promise<Analysis> {
    return Promise.resolve(analyse(plan, options, CLOUD_RULES));
  }

  refreshedState(): Promise<RefreshedState> {
    const { lineage = '', serial = 0 } = this.world.state ?? {};
    const resources = this.changes.flatMap(({ address, type, before, stored = {} }): Tracked[] => {
      if (!before) return [];
      const values = { values: nest(type, before), stored: nest(type, stored) };
      return [{ address, type, ...values, arguments: undefined, importing: false }];
    });
    return Promise.resolve({ lineage, serial, resources });
  }

  tracked({ plan }: PlanComparison): Promise<Tracked[]> {
    const withCode = (resource: Tracked): Tracked => {
      const block = blocksOf(this.world).find((block) => addressOf(block) === resource.address);
      if (!block) return resource;
      return { ...resource, ignored: block.ignored.map(attributeOf) };
    };
    return Promise.resolve(trackedIn(plan).map(withCode));
  }

  statePoint(): Promise<StatePoint> {
    const { lineage = null, serial = null } = this.world.state ?? {};
    return Promise.resolve({
      backend: 'local',
      workspace: 'default',
      location: { kind: 'file', path: STATE_FILE },
      lineage,
      serial,
      version: null,
      whyNoVersion: 'the backend keeps no versions',
      locking: 'yes',
      versioning: 'no',
    });
  }

  files(): ReturnType<EngineSession['files']> {
    return Promise.resolve({ 'log.txt': '', 'plan.json': this.json });
  }

  generatedCode(): Promise<string> {
    return Promise.resolve('');
  }

  declaredValues(): Promise<Map<string, Json>> {
    return Promise.resolve(new Map<string, Json>());
  }

  close(): Promise<void> {
    return Promise.resolve();
  }
}
