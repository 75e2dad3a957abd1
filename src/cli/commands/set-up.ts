import { plural } from '../../domain/text.js';
import type { Diagnosis } from '../../operator/doctor.js';
import { indent, splitLines, type Paint } from '../../report/style.js';
import { interruptSignal, print, writeLines, type CommonOptions } from '../output.js';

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
  });
  print(options, result, ({ file, environments }, paint) => [
    `Wrote ${file}, with ${plural(environments.length, 'environment')}:`,
    ...indent(
      environments.map(
        ({ name, directory, engine }) => `${paint('bold', name)}  ${directory}  ${paint('dim', engine)}`,
      ),
    ),
    '',
    `Review the file, then run ${paint('cyan', 'driftwarden doctor')} and ${paint('cyan', 'driftwarden up')}.`,
  ]);
}

function diagnosisLines({ environment, check, result, message }: Diagnosis, paint: Paint): string[] {
  const [first = '', ...rest] = splitLines(message);
  const label = paint(({ ok: 'green', warning: 'yellow', failed: 'red' } as const)[result], result.padEnd(7));
  return [`${label}  ${paint('bold', environment ? `${environment} ${check}` : check)}: ${first}`, ...indent(rest, 9)];
}

export async function doctorCommand(environment: string | undefined, options: CommonOptions): Promise<void> {
  const { doctor } = await import('../../operator/doctor.js');
  const tell = (diagnosis: Diagnosis): void => {
    writeLines(options.json ? process.stderr : process.stdout, diagnosis, diagnosisLines);
  };
  const checks = await doctor(options.config, environment, tell, interruptSignal());
  const failed = checks.filter(({ result }) => result === 'failed').length;
  print(options, { ok: failed === 0, checks }, () => ['', failed ? `${plural(failed, 'check')} failed.` : 'Ready.']);
  if (failed) process.exitCode = 1;
}
