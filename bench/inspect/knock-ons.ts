// A root in which each of many blocks reads a replaced resource of its own through a local, checked with real Terraform.
import { createHash } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createMachine } from '../../sandbox/machine.js';
import { Repository } from '../../sandbox/repository.js';
import { parseConfig } from '../../src/config/load.js';
import { findTaskQueue } from '../../src/config/lookups.js';
import { openStore } from '../../src/config/store.js';
import { instant } from '../../src/domain/time.js';
import { openSession } from '../../src/modules/engines/index.js';
import { PlanSlots } from '../../src/services/check/plan-slots.js';
import { runCheck } from '../../src/services/check/run-check.js';
import type { Dependencies } from '../../src/services/dependencies.js';
import { triage } from '../../src/services/triage/triage.js';

const environment = 'readers';

const block = (name: string, argument: string): string => `resource "terraform_data" "${name}" {\n  ${argument}\n}\n`;

/** A reader takes a hash of its source's id, so that the old value does not give the source away. */
const hashOfSource = (index: number): string => `md5(terraform_data.source${index}.id)`;

/** Every other reader has a local of its own. The rest read entries of objects that ten of them share. */
function codeOf(indexes: number[]): string {
  const locals = indexes.map((index) => {
    if (index % 2 === 0) return `  own${index} = ${hashOfSource(index)}\n`;
    if (index % 20 !== 1) return '';
    const sharing = indexes.slice(index, index + 19).filter((other) => other % 2 === 1);
    return `  shared${index} = { ${sharing.map((other) => `key${other} = ${hashOfSource(other)}`).join(', ')} }\n`;
  });
  const blocks = indexes.map((index) => {
    const local = index % 2 === 0 ? `own${index}` : `shared${index - (index % 20) + 1}["key${index}"]`;
    return block(`source${index}`, 'triggers_replace = "new"') + block(`reader${index}`, `input = local.${local}`);
  });
  return `locals {\n${locals.join('')}}\n${blocks.join('')}`;
}

/** The state is written out, because an apply saves all of it after each resource. */
function stateOf(indexes: number[]): string {
  const text = (value: string): object => ({ value, type: 'string' });
  const resource = (name: string, attributes: object): object => ({
    mode: 'managed',
    type: 'terraform_data',
    name,
    provider: 'provider["terraform.io/builtin/terraform"]',
    instances: [{ schema_version: 0, attributes: { id: `id-of-${name}`, ...attributes } }],
  });
  const resources = indexes.flatMap((index) => {
    const hash = text(createHash('md5').update(`id-of-source${index}`).digest('hex'));
    return [
      resource(`source${index}`, { triggers_replace: text('old') }),
      resource(`reader${index}`, { input: hash, output: hash }),
    ];
  });
  return JSON.stringify({ version: 4, serial: 1, lineage: 'readers', outputs: {}, resources });
}

export interface CheckedReaders {
  /** The readers whose finding names their own source, and no other. */
  named: number;
  /** The processor time of driftwarden, without the engine's. */
  seconds: number;
  /** What the checks left in the store, without the engine's own files. */
  bytes: number;
  /** The plan as `show -json` printed it. */
  planJson: string;
}

/** Two checks, each with its triage. The second follows the case that the first opened. */
export async function checkReaders(readers: number): Promise<CheckedReaders> {
  const machine = createMachine();
  try {
    const indexes = Array.from({ length: readers }, (_, index) => index);
    const state = join(machine.folder, 'readers.tfstate');
    writeFileSync(state, stateOf(indexes));
    const repository = new Repository(machine, environment);
    const backend = `terraform {\n  backend "local" {\n    path = "${state}"\n  }\n}\n`;
    repository.commit({ 'main.tf': codeOf(indexes), 'backend.tf': backend });
    const settings = { engine: 'terraform', repo: repository.folder, schedule: '@daily', owner: 'team' };
    const text = JSON.stringify({ prices: { enabled: false }, environments: { [environment]: settings } });
    const config = parseConfig(text, join(machine.folder, 'driftwarden.yaml'));
    const store = openStore(config, machine.env);
    const dependencies = {
      store,
      openSession,
      config: () => Promise.resolve(config),
      log: { info: () => undefined, warn: console.error },
      parentEnv: machine.env,
      cloudsOf: () => [],
      listsOf: () => ({}),
      planSlots: new PlanSlots(config),
    } as unknown as Dependencies;
    const job = { signal: new AbortController().signal, progress: () => undefined, attempt: 1, isUrgent: false };

    const start = process.cpuUsage();
    let open = { ledger: null as string | null, openCases: [] as string[] };
    for (const number of [1, 2]) {
      const common = { environment, checkId: `check-${number}`, isReconciling: number > 1 };
      const order = {
        ...common,
        number,
        startedAt: instant(Date.now()),
        mayPostpone: false,
        followsCases: number > 1,
        lastClean: null,
        taskQueue: findTaskQueue(config, environment),
        overrides: [],
        managedElsewhere: [],
      };
      const result = await runCheck(dependencies, order, job);
      if (!('check' in result) || result.check.verdict !== 'drift') throw new Error(JSON.stringify(result));
      const request = { ...common, ...open, inputs: result.check.inputs, newSince: null, fixing: [] };
      const { ledger, observations } = await triage(dependencies, request, job);
      open = { ledger, openCases: observations.map(({ facts }) => facts.id) };
    }
    const { user, system } = process.cpuUsage(start);

    const last = { environment, checkId: 'check-2' };
    const findings = (await store.snapshotOfCheck(last))?.cases.flatMap(({ members }) => members) ?? [];
    const named = findings.filter(
      ({ finding: { address, sources, otherSources } }) =>
        !otherSources && sources?.join() === address.replace('reader', 'source'),
    );
    const files = await store.blobs.walk(`environments/${environment}`);
    const stored = JSON.parse(String(await store.checkFile(last, 'plan.json'))) as object;
    return {
      named: named.length,
      seconds: (user + system) / 1e6,
      bytes: files
        .filter(({ key }) => !/\/(?:plan\.tfplan|log\.txt)$/.test(key))
        .reduce((sum, { size }) => sum + size, 0),
      planJson: JSON.stringify(
        Object.fromEntries(Object.entries(stored).filter(([key]) => !key.startsWith('driftwarden_'))),
      ),
    };
  } finally {
    rmSync(machine.folder, { recursive: true, force: true });
  }
}
