import { groupBy } from '../../domain/lists.js';
import { listSome, plural } from '../../domain/text.js';
import type { Diagnosis } from '../../operator/doctor.js';
import type { InitResult } from '../../operator/init.js';
import { indent, splitLines, type Paint } from '../../report/style.js';
import { interruptSignal, print, printError, writeLines, type CommonOptions } from '../output.js';

export async function initCommand(
  folder: string | undefined,
  options: CommonOptions & { owner?: string; force?: boolean },
): Promise<void> {
  const { init } = await import('../../operator/init.js');
  const result = await init({
    folder: folder ?? '.',
    configFile: options.config,
    owner: options.owner,
    force: options.force ?? false,
    signal: interruptSignal(),
  });
  print(options, result, initLines);
}

function initLines({ file, environments, leftOut }: InitResult, paint: Paint): string[] {
  const found = environments.map(({ name, directory, engine, clouds, owner, settings }) => {
    const paired = Object.entries(settings).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
    const facts = [engine, ...clouds, `owner ${owner}`, ...paired].join('  ');
    return `${paint('bold', name)}  ${directory}  ${paint('dim', facts)}`;
  });
  const remarks = [
    ...environments.flatMap(({ name, notes }) => notes.map((text) => ({ name, text }))),
    ...leftOut.map(({ name, why }) => ({ name, text: `Left out, as a comment, because ${why}.` })),
  ];
  const unsure = [...groupBy(remarks, ({ text }) => text)].map(
    ([text, same]) => `${paint('bold', listSome(same.map(({ name }) => name)))}: ${text}`,
  );
  return [
    `Wrote ${file}, with ${plural(environments.length, 'environment')}:`,
    ...indent(found),
    ...(unsure.length ? ['', paint('yellow', 'What init could not work out:'), ...indent(unsure)] : []),
    '',
    `Review the file, then run ${paint('cyan', 'driftwarden doctor --plan')} and ${paint('cyan', 'driftwarden up')}.`,
  ];
}

function diagnosisLines({ environment, check, result, message, keys }: Diagnosis, paint: Paint): string[] {
  const [first = '', ...rest] = splitLines(message);
  const label = paint(({ ok: 'green', warning: 'yellow', failed: 'red' } as const)[result], result.padEnd(7));
  const named = new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(keys ?? []);
  const mend = named ? `In the configuration, see ${paint('bold', named)}.` : 'No configuration key mends this.';
  return [
    `${label}  ${paint('bold', environment ? `${environment} ${check}` : check)}: ${first}`,
    ...indent([...rest, ...(keys ? [mend] : [])], 9),
  ];
}

export async function doctorCommand(
  environment: string | undefined,
  options: CommonOptions & { plan?: boolean },
): Promise<void> {
  const { doctor } = await import('../../operator/doctor.js');
  const tell = (diagnosis: Diagnosis): void => {
    writeLines(options.json ? process.stderr : process.stdout, diagnosis, diagnosisLines);
  };
  const { config: configFile, plan = false } = options;
  const checks = await doctor({ configFile, environment, plan, signal: interruptSignal() }, tell);
  const failed = checks.filter(({ result }) => result === 'failed').length;
  const ready = failed === 0 && checks.some(({ check }) => check === 'plan');
  const unplanned = `No check failed, but nothing was planned.${plan ? '' : ' To try each plan, run driftwarden doctor --plan.'}`;
  const verdict = failed ? `${plural(failed, 'check')} failed.` : ready ? 'Ready.' : unplanned;
  print(options, { ok: failed === 0, ready, checks }, () => ['', verdict]);
  if (failed) process.exitCode = 1;
}

export async function policyCommand(environment: string, options: CommonOptions): Promise<void> {
  const { policy } = await import('../../operator/policy.js');
  const { renderPolicy } = await import('../../report/policy.js');
  const result = await policy(options.config, environment, interruptSignal());
  print(options, { ...result, terraform: renderPolicy(result).join('\n') }, () => renderPolicy(result));
  if (!result.complete) printError('Some rights are not known. The comments at the top of the Terraform say which.');
}
