// Counts what Temporal Cloud would bill, beside an earlier build: npm run bench actions [PLAN_SECONDS] [COMMIT]
import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { createMachine } from '../sandbox/machine.js';
import { stopEverything } from '../sandbox/processes.js';
import { installTools } from '../sandbox/tools.js';
import { packageFile } from '../src/infra/files/paths.js';
import { liveDay, type Day } from './actions/day.js';
import { totalOf, type Bill } from './actions/meter.js';

/** The default commit is the last that sent a heartbeat a second. */
const [seconds = '60', commit = 'a9c6032'] = process.argv.slice(2);
const LEAST_CUT = 10;
const MOST_CANCEL_SECONDS = 5;

const ROOTS = 50;
const HOURS = 30 * 24;
/** At the default `watchInterval`. */
const WATCH_POLLS = HOURS * 30;
const SCHEDULE_SYNCS = HOURS * 12;
/** A console that somebody reads all month, with ten views of each page a minute. */
const CONSOLE_ROUNDS = HOURS * 60;

const PARTS = {
  clean: 'A clean check',
  drift: 'A check that finds drift',
  waiting: 'A check while its case waits',
  watch: 'A poll of the watch, with no audit log',
  sync: 'A sync of the Schedules',
  console: "Thirty views of the console's pages",
} as const;

function buildEarlier(folder: string): string {
  const archive = join(folder, 'earlier.tar');
  const project = join(folder, 'earlier');
  mkdirSync(project);
  execFileSync('git', ['archive', `--output=${archive}`, commit], { cwd: packageFile('.') });
  execFileSync('tar', ['-xf', archive], { cwd: project });
  symlinkSync(packageFile('node_modules'), join(project, 'node_modules'));
  execFileSync(process.execPath, ['scripts/build.js'], { cwd: project });
  return join(project, 'dist/cli/main.js');
}

const itemised = (bill: Bill): string =>
  [totalOf(bill), ...Object.entries(bill).map(([kind, count]) => `${kind} ${count}`)].join(', ');

function monthOf(day: Day): Bill {
  return {
    checks: ROOTS * HOURS * totalOf(day.clean),
    watch: WATCH_POLLS * totalOf(day.watch),
    syncs: SCHEDULE_SYNCS * ROOTS * totalOf(day.sync),
    console: CONSOLE_ROUNDS * totalOf(day.console),
  };
}

await installTools(['temporal', 'terraform']);
const earlierMachine = createMachine();
const machine = createMachine();
try {
  const [before, now] = await Promise.all([
    liveDay(earlierMachine, buildEarlier(earlierMachine.folder), Number(seconds)),
    liveDay(machine, packageFile('dist/cli/main.js'), Number(seconds)),
  ]);
  const compare = (title: string, billOf: (day: Day) => Bill): void => {
    console.log(`${title}\n  before: ${itemised(billOf(before))}\n  now:    ${itemised(billOf(now))}`);
  };
  for (const part of Object.keys(PARTS) as (keyof typeof PARTS)[]) compare(PARTS[part], (day) => day[part]);
  compare(`Thirty days of ${ROOTS} clean hourly roots`, monthOf);
  const cut = totalOf(before.clean) / totalOf(now.clean);
  console.log(`A clean check with a plan of ${seconds} s takes ${cut.toFixed(1)} times fewer (target ${LEAST_CUT})`);
  const delays = `${now.cancelSeconds.toFixed(1)} s, and took ${before.cancelSeconds.toFixed(1)} s`;
  console.log(`A cancel reaches the engine in ${delays} (target ${MOST_CANCEL_SECONDS})`);
  if (!(cut >= LEAST_CUT && now.cancelSeconds <= MOST_CANCEL_SECONDS)) process.exitCode = 1;
} finally {
  await stopEverything();
  for (const { folder } of [earlierMachine, machine]) rmSync(folder, { recursive: true, force: true });
}
