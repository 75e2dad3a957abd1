import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import pLimit from 'p-limit';
import which from 'which';
import { listGlobProblems, resolveName } from '../config/load.js';
import { findTaskQueue, listEventQueues, listLogins } from '../config/lookups.js';
import { EnvironmentSettings, type Config } from '../config/schema.js';
import { openBlobs, openKeyring, openStore } from '../config/store.js';
import { messageOf, UserError, waiverWarning } from '../domain/errors.js';
import { unseenPlaces } from '../domain/estate/under-code.js';
import type { CheckError, ErrorKind } from '../domain/findings/report.js';
import { unique } from '../domain/lists.js';
import { Redactor } from '../domain/secrets/redactor.js';
import { listSome, plural } from '../domain/text.js';
import { DAY, instant, later } from '../domain/time.js';
import { listeningProblem } from '../domain/watch/listening.js';
import { ensureDataFolder } from '../infra/files/paths.js';
import { gitRunner } from '../infra/git/git.js';
import { examineBlobs } from '../infra/store/inspection.js';
import { findTemporal } from '../infra/temporal/target.js';
import { findManager, isInstalled, TEMPORAL_CLI } from '../infra/toolchain/conda.js';
import { hasOwnIdentity, loadClouds, notCheckedIn } from '../modules/clouds/index.js';
import { loadEngine, openSession } from '../modules/engines/index.js';
import { findGitHost, openGitHost } from '../modules/git-hosts/index.js';
import { openNotifiers } from '../modules/notifiers/index.js';
import { cloudsUsedBy, type Cloud } from '../ports/cloud.js';
import type { EngineSession } from '../ports/engine-session.js';
import type { MendingRule } from '../ports/engine.js';
import type { Environment } from '../ports/environment.js';
import type { PreparedRoot } from '../ports/root.js';
import { StoreFailure } from '../ports/store.js';
import { describeFault } from '../services/check/check-errors.js';
import { openCheckout, readMuter } from '../services/check/work-folder.js';
import { withinTimeout, type Job } from '../services/job.js';
import { examineRoutes, listOwners } from '../services/notify/routing.js';
import { loadExpanded } from '../services/roots.js';
import { LogLoad } from './log-load.js';
import { Operator } from './operator.js';

const PARALLEL_ENVIRONMENTS = 4;

export interface DoctorRequest {
  configFile: string;
  /** Every environment is examined if none is named. */
  environment?: string;
  /** Whether to run each environment's plan. */
  plan: boolean;
  signal: AbortSignal;
}

export interface Diagnosis {
  environment: string | null;
  check: string;
  result: 'ok' | 'warning' | 'failed';
  /** What was found and, for a warning or a failure, how to fix it. */
  message: string;
  /** For a failure: the configuration's keys that can mend it, likeliest first. There are none if no key can. */
  keys?: string[];
}

class Examination {
  readonly found: Diagnosis[] = [];

  constructor(
    private readonly tell: (diagnosis: Diagnosis) => void,
    private readonly environment: string | null = null,
  ) {}

  add(diagnosis: Diagnosis): void {
    this.found.push(diagnosis);
    this.tell(diagnosis);
  }

  note(check: string, result: 'ok' | 'warning', message: string): void {
    this.add({ environment: this.environment, check, result, message });
  }

  fail(check: string, message: string, keys: string[]): void {
    this.add({ environment: this.environment, check, result: 'failed', message, keys });
  }

  /** Runs one check, records its result, and returns whether it passed. `keys` can mend its failure. */
  async attempt(check: string, keys: string[], work: () => Promise<string>): Promise<boolean> {
    try {
      this.note(check, 'ok', await work());
      return true;
    } catch (error) {
      this.fail(check, messageOf(error), keys);
      return false;
    }
  }
}

/** The keys for a failure that none of the engine's rules fits. */
const KEYS_BY_KIND: Partial<Record<ErrorKind, string[]>> = {
  pin: ['version', 'binary'],
  identity: ['identity'],
  interrupted: ['timeout'],
  plan: ['identity', 'env', 'passEnv'],
};

function keysFor({ kind, message, denied }: CheckError, text: string, rules: MendingRule[] = []): string[] {
  if (denied) return ['identity'];
  if (message.startsWith('The secrets command')) return ['secrets'];
  const rule = rules.find(({ when, unless }) => when.test(text) && !unless?.test(text));
  // driftwarden's own messages name the key in quotes.
  const named = [...(kind === 'configuration' || kind === 'pin' ? message : '').matchAll(/"(\w+)"/g)].flatMap(
    ([, key = '']) => (Object.hasOwn(EnvironmentSettings.shape, key) ? key : []),
  );
  return rule?.keys ?? (named.length ? unique(named) : (KEYS_BY_KIND[kind] ?? []));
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
    if (error instanceof StoreFailure) exam.fail('store in use', error.message, ['store']);
    else if (from === 'settings') exam.fail('temporal', messageOf(error), []);
    else if (canRun) exam.note('temporal', 'warning', 'Not running. "driftwarden up" starts a local server.');
    else
      exam.fail(
        'temporal',
        'Not running, and "up" cannot start a server. Install the temporal CLI, micromamba, mamba, conda or pixi, or set TEMPORAL_ADDRESS.',
        [],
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
  for (const { problem } of damaged) exam.fail('documents', problem, []);
  const { location, count } = await damage.copies();
  if (count && damaged.length === 0)
    exam.note(
      'documents',
      'warning',
      `${location} holds copies of ${plural(count, 'file')} that had been damaged. Delete the copies that you do not need.`,
    );
}

/** Checks need no inventory, so whatever is wrong with one is a warning. It reads only the first page of each. */
async function examineInventories(
  exam: Examination,
  cloud: Cloud,
  { scope }: Environment,
  redactor: Redactor,
): Promise<void> {
  const warn = (message: string): void => {
    exam.note('inventory', 'warning', redactor.text(message));
  };
  const failed = (what: string) => (error: unknown) => {
    warn(`"driftwarden unmanaged" cannot list ${what}: ${messageOf(error)}`);
  };
  for (const inventory of (await cloud.inventoriesOf(scope, []).catch(failed('the scope'))) ?? []) {
    const listing = await inventory.list(1).catch(failed(inventory.label));
    if (!listing) continue;
    const unseen = unseenPlaces({ ...inventory, ...listing }, scope);
    for (const problem of listing.problems) warn(`In ${inventory.label}, ${problem}`);
    if (unseen.length)
      warn(`The identity is not known to be a reader of all of ${listSome(unseen)}, so that is not checked.`);
    exam.note('inventory', 'ok', [`${inventory.label}, by ${listing.source}.`, ...listing.gaps].join(' '));
  }
}

/** Returns whether a check would go on to plan with this identity. */
async function examineClouds(
  exam: Examination,
  { logLoad, signal }: Survey,
  environment: Environment,
  root: PreparedRoot,
  redactor: Redactor,
): Promise<boolean> {
  let mayPlan = true;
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
    else if (!(await exam.attempt('identity', [`identity.${cloud.name}`, 'identity.waiver'], describe))) {
      mayPlan = false;
      continue;
    }
    const logKeys = [`identity.${cloud.name}`, ...(cloud.logFilesKey ? [cloud.logFilesKey] : [])];
    if (!(await exam.attempt('audit log', logKeys, () => cloud.describeLogAccess()))) continue;
    for (const warning of await logLoad.warningsFor(environment, cloud, signal))
      exam.note('audit log', 'warning', redactor.text(warning));
    await examineInventories(exam, cloud, environment, redactor);
  }
  if (used.length === 0 || environment.principals.pipeline.length) return mayPlan;
  exam.note(
    'principals',
    'warning',
    'No pipeline is named, so the changes that your pipeline applies count as "unrecognised" and start checks, and quietPeriod has no effect. Set principals.pipeline.',
  );
  return mayPlan;
}

async function examineGitHost(exam: Examination, environment: Environment, signal: AbortSignal): Promise<void> {
  const id = findGitHost(environment)?.id;
  const gitHost = await openGitHost(environment, process.env);
  if (!id || !gitHost) return;
  await exam.attempt(id, [id], async () => {
    const { found, warnings } = await gitHost.examine(signal);
    for (const warning of warnings) exam.note(id, 'warning', warning);
    return found;
  });
}

async function examineChannels(
  exam: Examination,
  config: Config,
  environment: Environment,
  signal: AbortSignal,
): Promise<void> {
  const assignees = listLogins(config, environment, listOwners(environment));
  const notifiers = await openNotifiers(environment, process.env);
  for (const warning of examineRoutes(config, environment, notifiers)) exam.note('notify', 'warning', warning);
  for (const [channel, notifier] of notifiers) {
    await exam.attempt(`notify.${channel}`, [`notify.${channel}`], async () => {
      const { found, warnings } = await notifier.examine(assignees, signal);
      for (const warning of warnings) exam.note(`notify.${channel}`, 'warning', warning);
      return found;
    });
  }
}

/** What the examinations of all environments share. */
interface Survey extends DoctorRequest {
  config: Config;
  /** The first environment that was seen to use each state. */
  states: Map<string, string>;
  logLoad: LogLoad;
}

async function examinePlan(exam: Examination, session: EngineSession): Promise<void> {
  const { exitCode, evaluated, isStateNew } = await session.plan();
  await session.show();
  const differences = exitCode === 0 ? 'no changes' : 'changes';
  exam.note('plan', 'ok', `it succeeds, compares ${plural(evaluated, 'resource')} and has ${differences}`);
  if (isStateNew)
    exam.note(
      'plan',
      'warning',
      'The state is empty. If this root has been applied, this is the wrong state: check workspace, backendConfig and backendConfigFiles.',
    );
}

/** Works in a separate folder, so that it can run beside a worker. Only a plan takes the state's lock. */
async function examineEnvironment(
  exam: Examination,
  survey: Survey,
  environment: Environment,
  { signal }: Job,
): Promise<void> {
  const { config, states } = survey;
  await mkdir(join(config.dataFolder, 'work'), { recursive: true, mode: 0o700 });
  const workFolder = await mkdtemp(join(config.dataFolder, 'work', '.doctor-'));
  const folder = join(workFolder, 'checkout');
  const { prepared, mendingRules } = await loadEngine(environment.engine);
  const session = await openSession({
    environment,
    checkout: folder,
    workFolder,
    lease: join(workFolder, 'engine'),
    parentEnv: process.env,
    signal,
    progress: () => undefined,
  });
  let step: string | undefined;
  try {
    const fetched = await exam.attempt('repository', ['repo', 'branch', 'repoTokenEnv'], async () => {
      const checkout = openCheckout(environment, folder, process.env, signal, dirname(workFolder));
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
    // A state that is a file in the clone is each environment's own.
    const sharer = states.get(root.stateKey);
    if (sharer === undefined) states.set(root.stateKey, environment.name);
    else exam.fail('state', `${sharer} uses the same state.`, ['backendConfig', 'backendConfigFiles', 'workspace']);
    step = 'noise rules';
    await readMuter(folder, environment.directory, instant(Date.now()));
    const mayPlan = await examineClouds(exam, survey, environment, root, new Redactor(session.secrets));
    step = 'plan';
    if (survey.plan && mayPlan) await examinePlan(exam, session);
  } catch (thrown) {
    survey.signal.throwIfAborted();
    const error = describeFault(signal.aborted ? signal.reason : thrown, new Redactor(session.secrets));
    const details = (error.diagnostics ?? []).map(({ summary, detail, location }) =>
      [location ?? [], error.message.includes(summary) ? [] : summary, detail || []].flat().join(': '),
    );
    const text = [error.message, ...details.filter(Boolean)].join('\n');
    const check = step ?? (['init', 'compile'].includes(error.kind) ? prepared.check : 'engine');
    exam.fail(check, text, step === 'noise rules' ? [] : keysFor(error, text, mendingRules));
  } finally {
    await session.close();
    await rm(workFolder, { recursive: true, force: true });
  }
}

async function examineStore(exam: Examination, config: Config, environments: string[]): Promise<void> {
  await exam.attempt('store', ['store'], async () => {
    await ensureDataFolder(config.dataFolder);
    await examineBlobs(openBlobs(config.store));
    await examineDocuments(exam, config, environments);
    return config.store;
  });
  if (config.encryptPlans)
    await exam.attempt('encryption', ['encryptPlans'], () =>
      Promise.resolve(`raw plans are encrypted with key ${openKeyring().current().id}`),
    );
}

async function examineEventQueues(
  exam: Examination,
  config: Config,
  environments: Environment[],
  signal: AbortSignal,
): Promise<void> {
  for (const named of listEventQueues(config, environments)) {
    const { address } = named;
    const queue = await named.open(process.env);
    try {
      const { found, warnings } = await queue.examine(signal);
      const listening = await openStore(config).push.listening(address);
      const problem = listeningProblem(listening, instant(Date.now()));
      const { lastEventAt, lastForeignAt } = listening ?? {};
      const isMixed = lastForeignAt && later(lastForeignAt, DAY) > instant(Date.now());
      const doubts = [
        ...warnings,
        problem && `Edits wait for the next poll, because ${problem}.`,
        !problem &&
          !lastEventAt &&
          'No event has come yet. Check the rule that sends to it, and that a trail is logging.',
        isMixed && 'It holds messages that are not audit events. They are never deleted, so check what sends them.',
      ];
      exam.note(
        'event queue',
        'ok',
        `${address}: ${found}${lastEventAt ? `; the last event came at ${lastEventAt}` : ''}`,
      );
      for (const doubt of doubts) if (doubt) exam.note('event queue', 'warning', `${address}: ${doubt}`);
    } catch (error) {
      signal.throwIfAborted();
      exam.fail('event queue', `${address}: ${messageOf(error)}`, []);
    } finally {
      queue.close();
    }
  }
}

/** Examines as many environments at once as a worker plans, and tells of each when it is done, in their order. */
async function examineAll(exam: Examination, survey: Survey, environments: Environment[]): Promise<void> {
  const { config, signal } = survey;
  const limit = pLimit(config.concurrency);
  const examine = async (environment: Environment): Promise<Diagnosis[]> => {
    signal.throwIfAborted();
    const own = new Examination(() => undefined, environment.name);
    await withinTimeout(environment, { signal, progress: () => undefined }, (job) =>
      examineEnvironment(own, survey, environment, job),
    );
    await examineGitHost(own, environment, signal);
    await examineChannels(own, config, environment, signal);
    return own.found;
  };
  const running = environments.map((environment) => limit(examine, environment));
  // Every engine must have stopped, and given up its lock, before an error ends the command.
  const ended = Promise.allSettled(running);
  try {
    for (const found of running) for (const diagnosis of await found) exam.add(diagnosis);
  } finally {
    await ended;
  }
}

export async function doctor(request: DoctorRequest, tell: (diagnosis: Diagnosis) => void): Promise<Diagnosis[]> {
  const exam = new Examination(tell);
  await exam.attempt('git', [], async () => (await gitRunner(process.env)('version')).trim());
  const loaded = await loadExpanded(request.configFile, request.signal).catch((error: unknown) => {
    if (!(error instanceof UserError)) throw error;
    const keys = [...error.message.matchAll(/^.+?:\d+: ([\w.*-]+) (?!file is)/gm)].map(([, key = '']) => key);
    exam.fail('configuration', error.message, unique(keys));
  });
  if (!loaded) return exam.found;
  const { config, unreadable } = loaded;
  for (const problem of unreadable) exam.fail('globs', problem, ['repo', 'branch', 'repoTokenEnv']);
  for (const problem of listGlobProblems(config.globs))
    exam.fail('globs', problem, ['directory', 'exclude', 'settingsFor']);
  exam.note('configuration', 'ok', plural(config.environments.size, 'environment'));
  const wanted = request.environment && resolveName(request.environment, [...config.environments.keys()]);
  const environments = [...config.environments.values()].filter(({ name }) => !wanted || name === wanted);
  await examineStore(
    exam,
    config,
    environments.map(({ name }) => name),
  );
  await examineTemporal(exam, config);
  await examineEventQueues(exam, config, environments, request.signal);
  const isStoreSound = exam.found.some(({ check, result }) => check === 'store' && result === 'ok');
  const logLoad = new LogLoad(isStoreSound ? await openStore(config).estate.feeds() : [], config.watchInterval);
  await examineAll(exam, { ...request, config, states: new Map(), logLoad }, environments);
  return exam.found;
}
