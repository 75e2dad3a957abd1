// Times the console's fleet page with 10 and 1,000 environments, and a case's page with 10 and 5,000 findings.
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { get, type IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Client, Connection, type ConnectionOptions } from '@temporalio/client';
import pLimit from 'p-limit';
import { createMachine } from '../sandbox/machine.js';
import { stopEverything, Supervised, until } from '../sandbox/processes.js';
import { RecordedChecks } from '../sandbox/recorded-checks.js';
import { installTools } from '../sandbox/tools.js';
import { loadConfig } from '../src/config/load.js';
import type { Config } from '../src/config/schema.js';
import { ConsoleServer } from '../src/console/server.js';
import type { Finding } from '../src/domain/findings/finding.js';
import { median } from '../src/domain/history/trends.js';
import { HOUR, instant, MINUTE, SECOND } from '../src/domain/time.js';
import { packageFile } from '../src/infra/files/paths.js';
import { FolderStore } from '../src/infra/store/folder-store.js';
import { Store } from '../src/infra/store/store.js';
import { findTemporal } from '../src/infra/temporal/target.js';
import { inspect } from '../src/operator/inspect.js';
import { Operator } from '../src/operator/operator.js';

const FEW = 10;
const ENVIRONMENTS = 1000;
const FINDINGS = 5000;
const CHECKS = 5;
const MOST_TIMES = 3;
/** Long enough for the view to be renewed meanwhile, so that its cost is in the mean. */
const ROUND = 5 * SECOND;
const ROUNDS = 3;

const machine = createMachine();
const calls = { store: 0, temporal: 0 };

class CountedStore extends FolderStore {
  override read(key: string): Promise<Buffer | undefined> {
    calls.store += 1;
    return super.read(key);
  }

  override list(prefix: string): Promise<string[]> {
    calls.store += 1;
    return super.list(prefix);
  }
}

type Interceptor = NonNullable<ConnectionOptions['interceptors']>[number];

const countCalls: Interceptor = (options, next) => {
  calls.temporal += 1;
  // eslint-disable-next-line @typescript-eslint/no-unsafe-class-instance-assignment -- it passes the call on untouched
  return next(options) as ReturnType<Interceptor>;
};

function configOf(name: string, count: number): Promise<Config> {
  // Half a year away, so that nothing is planned.
  const schedule = `0 0 1 ${((new Date().getUTCMonth() + 6) % 12) + 1} *`;
  const environments = Array.from({ length: count }, (_, at) => [
    `env-${at}`,
    { engine: 'terraform', repo: '.', directory: `env-${at}`, schedule, owner: `team-${at % 25}` },
  ]);
  const file = join(machine.folder, `${name}.yaml`);
  writeFileSync(
    file,
    JSON.stringify({ store: name, watchInterval: '0', environments: Object.fromEntries(environments) as object }),
  );
  return loadConfig(file);
}

/** A recorded hand edit with its caller and log line, at this many addresses. */
async function handEdits(count: number): Promise<Finding[]> {
  const fixture = (name: string): string => packageFile(`test/fixtures/aws-mixed/${name}.json`);
  const known = { pipeline: [], service: [], person: [] };
  const { findings } = await inspect({ file: fixture('plan'), auditLogs: [fixture('cloudtrail')], known });
  const edits = findings.filter(({ type }) => type === 'aws_security_group');
  return edits.flatMap((finding) =>
    Array.from({ length: count }, (_, at) => ({ ...finding, address: `${finding.address}[${at}]` })),
  );
}

/** One in five has an open case. Returns their pages. */
async function fill(config: Config, edits: Finding[], inFirstCase: number): Promise<string[]> {
  const store = new Store(new FolderStore(config.store));
  const limit = pLimit(8);
  const pages = [...config.environments.values()].map((environment, at) =>
    limit(async () => {
      const checks = new RecordedChecks(store, environment);
      const findings = at % 5 ? [] : edits.slice(0, at ? 1 : inFirstCase);
      for (let hours = CHECKS; hours > 0; hours--)
        await checks.check(instant(Date.now() - hours * HOUR), hours > 1 ? [] : findings);
      await checks.save();
      return checks.state.cases.map(({ id }) => `/environments/${environment.name}/cases/${id}`);
    }),
  );
  return (await Promise.all(pages)).flat();
}

async function timed(url: string, expected: string): Promise<number> {
  const startedAt = performance.now();
  const [response] = (await once(get(url), 'response')) as [IncomingMessage];
  const body = await text(response);
  const took = performance.now() - startedAt;
  if (response.statusCode !== 200 || !body.includes(expected)) throw new Error(`${url} lacks "${expected}":\n${body}`);
  return took;
}

interface Subject {
  config: Config;
  path: string;
  expected: string;
}

interface Round {
  first: number;
  times: number[];
  store: number;
  temporal: number;
}

/** On a console that has just started. A case is opened from the fleet page, so that has been asked for first. */
async function round({ config, path, expected }: Subject): Promise<Round> {
  const target = await findTemporal(config.dataFolder);
  const client = new Client({
    connection: await Connection.connect({ ...target.options, interceptors: [countCalls] }),
  });
  const options = { config, host: '127.0.0.1', port: 0, log: console, isReady: () => true };
  const site = await ConsoleServer.listen(options);
  await site.serve(new Operator(config, new Store(new CountedStore(config.store)), client, target));
  try {
    if (path !== '/') await timed(site.url, 'Fleet');
    const first = await timed(site.url + path, expected);
    Object.assign(calls, { store: 0, temporal: 0 });
    const times = [];
    for (const end = Date.now() + ROUND; Date.now() < end;) times.push(await timed(site.url + path, expected));
    return { first, times, ...calls };
  } finally {
    await site.close();
  }
}

function figuresOf(rounds: Round[]): Record<string, number> {
  const times = rounds.flatMap((round) => round.times);
  const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
  const figures = {
    'median ms': median(times) ?? NaN,
    'mean ms': sum(times) / times.length,
    'first ms': median(rounds.map(({ first }) => first)) ?? NaN,
    'store reads a page': sum(rounds.map(({ store }) => store)) / times.length,
    'Temporal calls a page': sum(rounds.map(({ temporal }) => temporal)) / times.length,
  };
  return Object.fromEntries(Object.entries(figures).map(([name, value]) => [name, Number(value.toPrecision(3))]));
}

async function compare(title: string, small: Subject, large: Subject): Promise<void> {
  const rounds: [Round[], Round[]] = [[], []];
  await round(small);
  for (let count = 0; count < ROUNDS; count++) {
    rounds[0].push(await round(small));
    rounds[1].push(await round(large));
  }
  const few = figuresOf(rounds[0]);
  const many = figuresOf(rounds[1]);
  const ratios = ['median ms', 'mean ms'].map((name) => (many[name] ?? NaN) / (few[name] ?? NaN));
  console.table({ [small.expected]: few, [large.expected]: many });
  console.log(
    `${title}: ${ratios.map((ratio) => ratio.toFixed(2)).join(' and ')} times as long, by the median and the mean`,
  );
  if (!ratios.every((ratio) => ratio <= MOST_TIMES)) process.exitCode = 1;
}

await installTools(['temporal']);
try {
  const [few, many, big] = await Promise.all([
    configOf('few', FEW),
    configOf('many', ENVIRONMENTS),
    configOf('big', FEW),
  ]);
  const command = [process.execPath, packageFile('dist/cli/main.js'), 'up', '--config', many.file];
  const up = new Supervised(command, { folder: machine.folder, env: machine.env });
  const edits = await handEdits(FINDINGS);
  const [[smallCase = ''], [bigCase = '']] = await Promise.all([
    fill(few, edits, FEW),
    fill(big, edits, FINDINGS),
    fill(many, edits, 1),
  ]);
  await until('the schedules', () => up.output.includes('Ready'), 10 * MINUTE);

  const fleet = (config: Config, expected: string): Subject => ({ config, path: '/', expected });
  await compare('The fleet', fleet(few, '2 of 10 environments'), fleet(many, '200 of 1,000 environments'));
  await compare(
    'A case',
    { config: few, path: smallCase, expected: 'and 8 more' },
    { config: big, path: bigCase, expected: 'of 5,000 findings' },
  );
} finally {
  await stopEverything();
  rmSync(machine.folder, { recursive: true, force: true });
}
