// Times the built CLI on saved plans, and a check of many knock-on findings, each figure beside its baseline.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Report } from '../src/domain/findings/report.js';
import { packageFile } from '../src/infra/files/paths.js';
import { checkReaders } from './inspect/knock-ons.js';
import { largeLog, largePlan } from './inspect/large-plan.js';

const RESOURCES = Number(process.argv[2] ?? 20_000);
if (!(RESOURCES > 0 && RESOURCES % 1000 === 0)) throw new Error('The number of resources must be a multiple of 1,000.');

const CLI = packageFile('dist/cli/main.js');
const PARSE = 'JSON.parse(fs.readFileSync(process.argv[1], "utf8"))';
const folder = mkdtempSync(join(tmpdir(), 'driftwarden-bench-'));

function saved(name: string, text: string): string {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

const peakOnExit = saved(
  'peak.cjs',
  'process.on("exit", () => console.error(`peak ${process.resourceUsage().maxRSS}`))',
);

interface Usage {
  seconds: number;
  megabytes: number;
}

function run(args: string[]): Usage & { stdout: Buffer } {
  const start = performance.now();
  const { status, stdout, stderr } = spawnSync(process.execPath, ['--require', peakOnExit, ...args], {
    maxBuffer: Infinity,
    // A variable such as NODE_EXTRA_CA_CERTS slows every start of Node, which would flatter the ratios.
    env: {},
  });
  const seconds = (performance.now() - start) / 1000;
  if (status !== 0 && status !== 2) throw new Error(`${args.join(' ')} failed: ${stderr.toString()}`);
  return { seconds, stdout, megabytes: Number(/^peak (\d+)/m.exec(stderr.toString())?.[1]) / 1024 };
}

function judge(what: string, own: number, base: number, unit: string, target: number): void {
  const digits = base < 10 ? 2 : 0;
  const figures = `${own.toFixed(digits)} against ${base.toFixed(digits)} ${unit}`;
  console.log(`${what}: ${figures}, ${(own / base).toFixed(2)} times (target ${target})`);
  if (!(own / base <= target)) process.exitCode = 1;
}

/** Medians of runs that take turns, so that the machine's mood falls on both. */
function compare(what: string, args: string[], baseline: string[], targets: Partial<Usage>, rounds = 3): void {
  const runs = Array.from({ length: rounds }, () => [run(args), run(baseline)]);
  for (const [unit, target] of Object.entries(targets) as [keyof Usage, number][]) {
    const median = (side: number): number =>
      runs.map((pair) => pair[side]?.[unit] ?? NaN).sort((a, b) => a - b)[rounds >> 1] ?? NaN;
    judge(what, median(0), median(1), unit, target);
  }
}

/** A figure for an analysis that found nothing would mean nothing. */
function inspecting(findings: number, ...args: string[]): string[] {
  const command = [CLI, 'inspect', ...args, '--json'];
  const report = JSON.parse(run(command).stdout.toString()) as Report;
  const isNamed = !args.includes('--audit-log') || report.findings.some(({ caller }) => caller);
  if (report.findings.length !== findings || !isNamed) throw new Error(`${args.join(' ')} gave other findings.`);
  return command;
}

/** Each of `readers` blocks reads a replaced resource of its own through a local. */
async function compareKnockOns(readers: number): Promise<void> {
  // The first check also loads and compiles the code, which would flatter the ratio.
  await checkReaders(readers / 10);
  const few = await checkReaders(readers / 10);
  const many = await checkReaders(readers);
  console.log(`With the code: ${many.named} of ${readers} readers name their one source (target: all)`);
  if (many.named !== readers || few.named !== readers / 10) process.exitCode = 1;
  judge('Ten times the readers, checked', many.seconds, few.seconds, 'processor seconds', 12);
  judge('Ten times the readers, stored', many.bytes / 1e6, few.bytes / 1e6, 'megabytes', 12);

  const large = inspecting(2 * readers, saved('many-readers.json', many.planJson));
  const small = inspecting(readers / 5, saved('few-readers.json', few.planJson));
  compare('Ten times the readers, without the code', large, small, { seconds: 12 });
  const printed = (command: string[]): number => run(command).stdout.length / 1e6;
  judge('Ten times the readers, printed', printed(large), printed(small), 'megabytes', 12);
}

try {
  const nothing = ['-e', '0'];
  compare('--help', [CLI, '--help'], nothing, { seconds: 8 }, 9);
  compare('A small plan', inspecting(6, packageFile('test/fixtures/aws-mixed/plan.json')), nothing, { seconds: 8 }, 9);

  const large = saved('large.json', largePlan(RESOURCES, 10));
  const small = saved('small.json', largePlan(RESOURCES / 10, 10));
  const usual = inspecting(RESOURCES / 10, large);
  compare(`${RESOURCES} resources`, usual, ['-e', PARSE, large], { seconds: 2, megabytes: 2 });
  compare('Ten times the resources', usual, inspecting(RESOURCES / 100, small), { seconds: 12 });
  compare('Ten times the findings', inspecting(RESOURCES, saved('drifted.json', largePlan(RESOURCES, 1))), usual, {
    seconds: 12,
  });
  const withLog = (events: number): string[] =>
    inspecting(RESOURCES / 100, small, '--audit-log', saved(`${events}.json`, largeLog(events)));
  compare('Ten times the log events', withLog(RESOURCES * 2.5), withLog(RESOURCES / 4), { seconds: 12 });
  await compareKnockOns(RESOURCES / 10);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
