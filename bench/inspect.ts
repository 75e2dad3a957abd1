// Times the built CLI on saved plans, each figure beside its baseline.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Report } from '../src/domain/findings/report.js';
import { packageFile } from '../src/infra/files/paths.js';
import { largeLog, largePlan } from './inspect/large-plan.js';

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

/** Medians of runs that take turns, so that the machine's mood falls on both. */
function compare(what: string, args: string[], baseline: string[], targets: Partial<Usage>, rounds = 3): void {
  const runs = Array.from({ length: rounds }, () => [run(args), run(baseline)]);
  for (const [unit, target] of Object.entries(targets) as [keyof Usage, number][]) {
    const median = (side: number): number =>
      runs.map((pair) => pair[side]?.[unit] ?? NaN).sort((a, b) => a - b)[rounds >> 1] ?? NaN;
    const ratio = median(0) / median(1);
    const [own, base] = [0, 1].map((side) => median(side).toFixed(unit === 'seconds' ? 2 : 0));
    console.log(`${what}: ${own} against ${base} ${unit}, ${ratio.toFixed(2)} times (target ${target})`);
    if (!(ratio <= target)) process.exitCode = 1;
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

try {
  const nothing = ['-e', '0'];
  compare('--help', [CLI, '--help'], nothing, { seconds: 8 }, 9);
  compare('A small plan', inspecting(6, packageFile('test/fixtures/aws-mixed/plan.json')), nothing, { seconds: 8 }, 9);

  const large = saved('large.json', largePlan(20_000, 10));
  const small = saved('small.json', largePlan(2_000, 10));
  const usual = inspecting(2_000, large);
  compare('20,000 resources', usual, ['-e', PARSE, large], { seconds: 3, megabytes: 2 });
  compare('Ten times the resources', usual, inspecting(200, small), { seconds: 12 });
  compare('Ten times the findings', inspecting(20_000, saved('drifted.json', largePlan(20_000, 1))), usual, {
    seconds: 12,
  });
  const withLog = (events: number): string[] =>
    inspecting(200, small, '--audit-log', saved(`${events}.json`, largeLog(events)));
  compare('Ten times the log events', withLog(50_000), withLog(5_000), { seconds: 12 });
} finally {
  rmSync(folder, { recursive: true, force: true });
}
