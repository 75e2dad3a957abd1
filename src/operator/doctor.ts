import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit from 'p-limit';
import which from 'which';
import { listGlobProblems, resolveName } from '../config/load.js';
import { findTaskQueue, listLogins } from '../config/lookups.js';
import type { Config } from '../config/schema.js';
import { openBlobs, openKeyring, openStore } from '../config/store.js';
import { CheckFailure, messageOf, UserError, waiverWarning } from '../domain/errors.js';
import { Redactor } from '../domain/secrets/redactor.js';
import { plural } from '../domain/text.js';
import { ensureDataFolder } from '../infra/files/paths.js';
import { Checkout } from '../infra/git/checkout.js';
import { gitRunner } from '../infra/git/git.js';
import { examineBlobs } from '../infra/store/inspection.js';
import { findTemporal } from '../infra/temporal/target.js';
import { findManager, isInstalled, TEMPORAL_CLI } from '../infra/toolchain/conda.js';
import { hasOwnIdentity, loadClouds, notCheckedIn } from '../modules/clouds/index.js';
import { loadEngine, openSession } from '../modules/engines/index.js';
import { openNotifiers } from '../modules/notifiers/index.js';
import { cloudsUsedBy } from '../ports/cloud.js';
import type { Environment } from '../ports/environment.js';
import type { PreparedRoot } from '../ports/root.js';
import { StoreFailure } from '../ports/store.js';
import { loadExpanded } from '../services/roots.js';
import { Operator } from './operator.js';

const PARALLEL_ENVIRONMENTS = 4;

export interface Diagnosis {
  environment: string | null;
  check: string;
  result: 'ok' | 'warning' | 'failed';
  /** What was found and, for a warning or a failure, how to fix it. */
  message: string;
}

class Examination {
  readonly found: Diagnosis[] = [];
  environment: string | null = null;

  constructor(private readonly tell: (diagnosis: Diagnosis) => void) {}

  note(check: string, result: Diagnosis['result'], message: string): void {
    const diagnosis = { environment: this.environment, check, result, message };
    this.found.push(diagnosis);
    this.tell(diagnosis);
  }

  /** Runs one check, records its result, and returns whether it passed. */
  async attempt(check: string, work: () => Promise<string>): Promise<boolean> {
    try {
      this.note(check, 'ok', await work());
      return true;
    } catch (error) {
      this.note(check, 'failed', messageOf(error));
      return false;
    }
  }
}

async function examineTemporal(exam: Examination, config: Config): Promise<void> {
  const { from, options, namespace } = await findTemporal(config.dataFolder);
  try {
    await Operator.use(config.file, async (operator) => {
      const byQueue = new Map([...config.environments.keys()].map((name) => [findTaskQueue(config, name), name]));
      const asked = await Promise.all(
        [...byQueue].map(async ([queue, name]) => ({ queue, name, isServed: await operator.hasWorker(name) })),
      );
      exam.note('temporal', 'ok', `${options.address}, namespace ${namespace}`);
      for (const { queue, name, isServed } of asked)
        exam.note('worker', isServed ? 'ok' : 'warning', isServed ? `polling ${queue}` : operator.noWorker(name));
    });
  } catch (error) {
    const canRun = isInstalled(TEMPORAL_CLI) || (await which('temporal', { nothrow: true })) || findManager();
    if (error instanceof StoreFailure) exam.note('store in use', 'failed', error.message);
    else if (from === 'settings') exam.note('temporal', 'failed', messageOf(error));
    else if (canRun) exam.note('temporal', 'warning', 'Not running. "driftwarden up" starts a local server.');
    else
      exam.note(
        'temporal',
        'failed',
        'Not running, and "up" cannot start a server. Install the temporal CLI, micromamba, mamba, conda or pixi, or set TEMPORAL_ADDRESS.',
      );
  }
}

async function examineDocuments(exam: Examination, config: Config, environments: string[]): Promise<void> {
  const { inspection, damage } = openStore(config);
  await inspection.shared();
  const limit = pLimit(PARALLEL_ENVIRONMENTS);
  await Promise.all(environments.map((name) => limit(() => inspection.thorough(name))));
  const damaged = (await damage.current()).filter(
    ({ environment }) => !environment || environments.includes(environment),
  );
  for (const { problem } of damaged) exam.note('documents', 'failed', problem);
  const { location, count } = await damage.copies();
  if (count && damaged.length === 0)
    exam.note(
      'documents',
      'warning',
      `${location} holds copies of ${plural(count, 'file')} that had been damaged. Delete the copies that you do not need.`,
    );
}

async function examineClouds(
  exam: Examination,
  environment: Environment,
  root: PreparedRoot,
  redactor: Redactor,
): Promise<void> {
  const cloudsOf = await loadClouds();
  const used = cloudsUsedBy(root, cloudsOf(environment, process.env));
  const { waiver } = environment.identity;
  for (const what of notCheckedIn(root.providers)) exam.note('identity', 'warning', `Not checked: ${what}.`);
  for (const { cloud, settings } of used) {
    const describe = async (): Promise<string> => {
      const { principal, method, notChecked } = await cloud.examineIdentity(settings).catch((error: unknown) => {
        throw new UserError(redactor.text(messageOf(error)));
      });
      for (const what of notChecked) exam.note('identity', 'warning', `Not checked: ${what}.`);
      if (!hasOwnIdentity(environment))
        exam.note(
          'identity',
          'warning',
          `This environment plans with the worker's own identity. Give it a read-only identity in identity.${cloud.name}.`,
        );
      return `${principal}, by ${method}`;
    };
    if (waiver) exam.note('identity', 'warning', waiverWarning(waiver));
    else if (!(await exam.attempt('identity', describe))) continue;
    await exam.attempt('audit log', () => cloud.describeLogAccess());
  }
  if (used.length === 0 || environment.principals.pipeline.length) return;
  exam.note(
    'principals',
    'warning',
    'No pipeline is named, so the changes that your pipeline applies count as "unrecognised" and start checks, and quietPeriod has no effect. Set principals.pipeline.',
  );
}

async function examineChannels(
  exam: Examination,
  config: Config,
  environment: Environment,
  signal: AbortSignal,
): Promise<void> {
  const assignees = listLogins(config, environment, [
    environment.owner,
    ...environment.ownerRules.map(({ owner }) => owner),
  ]);
  for (const [channel, notifier] of await openNotifiers(environment, process.env)) {
    await exam.attempt(`notify.${channel}`, async () => {
      const { found, warnings } = await notifier.examine(assignees, signal);
      for (const warning of warnings) exam.note(`notify.${channel}`, 'warning', warning);
      return found;
    });
  }
}

/**
 * Works in a separate folder, so that it can run beside a worker. It runs `init` but no plan, so it takes no state
 * lock.
 */
async function examineEnvironment(
  exam: Examination,
  config: Config,
  environment: Environment,
  signal: AbortSignal,
): Promise<void> {
  await mkdir(join(config.dataFolder, 'work'), { recursive: true, mode: 0o700 });
  const workFolder = await mkdtemp(join(config.dataFolder, 'work', '.doctor-'));
  const folder = join(workFolder, 'checkout');
  const { prepared } = await loadEngine(environment.engine);
  const session = await openSession({
    environment,
    checkout: folder,
    workFolder,
    lease: join(workFolder, 'engine'),
    parentEnv: process.env,
    signal,
    progress: () => undefined,
  });
  try {
    const fetched = await exam.attempt('repository', async () => {
      const checkout = new Checkout(environment, folder, process.env, signal);
      const head = await checkout.fetchHead();
      await checkout.switchTo(head);
      for (const warning of checkout.warnings) exam.note('repository', 'warning', warning);
      return `${head.branch} is at ${head.commit.slice(0, 10)}`;
    });
    if (!fetched) return;
    const root = await session.prepare();
    exam.note('engine', 'ok', `${environment.engine} ${root.engineVersion}`);
    exam.note(prepared.check, 'ok', prepared.message);
    for (const warning of root.warnings) exam.note('pins and state', 'warning', warning);
    await examineClouds(exam, environment, root, new Redactor(session.secrets));
  } catch (error) {
    if (!(error instanceof CheckFailure)) throw error;
    const details = (error.details.diagnostics ?? []).map(({ detail, location }) =>
      location ? `${location}: ${detail}` : detail,
    );
    const fix = error.kind === 'init' ? ['Check the credentials, backendConfig and network of the worker.'] : [];
    exam.note(
      ['init', 'compile'].includes(error.kind) ? prepared.check : 'engine',
      'failed',
      new Redactor(session.secrets).text([error.message, ...details, ...fix].join('\n')),
    );
  } finally {
    await rm(workFolder, { recursive: true, force: true });
  }
}

export async function doctor(
  configFile: string,
  only: string | undefined,
  tell: (diagnosis: Diagnosis) => void,
  signal: AbortSignal,
): Promise<Diagnosis[]> {
  const exam = new Examination(tell);
  await exam.attempt('git', async () => (await gitRunner(process.env)('version')).trim());
  const loaded = await loadExpanded(configFile, signal).catch((error: unknown) => {
    if (!(error instanceof UserError)) throw error;
    exam.note('configuration', 'failed', error.message);
  });
  if (!loaded) return exam.found;
  const { config, unreadable } = loaded;
  for (const problem of [...unreadable, ...listGlobProblems(config.globs)]) exam.note('globs', 'failed', problem);
  exam.note('configuration', 'ok', plural(config.environments.size, 'environment'));
  const wanted = only && resolveName(only, [...config.environments.keys()]);
  const environments = [...config.environments.values()].filter(({ name }) => !wanted || name === wanted);
  await exam.attempt('store', async () => {
    await ensureDataFolder(config.dataFolder);
    await examineBlobs(openBlobs(config.store));
    await examineDocuments(
      exam,
      config,
      environments.map(({ name }) => name),
    );
    return config.store;
  });
  if (config.encryptPlans)
    await exam.attempt('encryption', () =>
      Promise.resolve(`raw plans are encrypted with key ${openKeyring().current().id}`),
    );
  await examineTemporal(exam, config);
  for (const environment of environments) {
    exam.environment = environment.name;
    await examineEnvironment(exam, config, environment, signal);
    await examineChannels(exam, config, environment, signal);
  }
  return exam.found;
}
