import { CheckFailure } from '../../../domain/errors.js';
import { textOf } from '../../../domain/estate/tracked.js';
import type { Diagnostic } from '../../../domain/findings/report.js';
import { embeddedJson } from '../../../domain/json.js';
import { unique } from '../../../domain/lists.js';
import { SENSITIVE } from '../../../domain/secrets/masks.js';
import { looksTransient } from '../../../infra/process/run.js';
import { readTextOutput } from '../terraform/run/output.js';
import type { GateFault } from './gate.js';

const IN_HCL = /^(.+?):(\d+),[\d,-]+: ([^;]+); (.*)$/;

/** Nothing marks a unit's secrets, so every quoted text is hidden, except the name that the error is about. */
function withoutValues(text: string): string {
  return text.replace(/((?:named|function) "[\w-]+")|"(?:[^"\\]|\\.)*"/g, (_, name?: string) => name ?? SENSITIVE);
}

function diagnosticOf(line: string): Diagnostic {
  const [, file, number = '', summary = '', detail = ''] = IN_HCL.exec(line) ?? [];
  if (file) return { summary, detail: withoutValues(detail), location: `${file}:${number}` };
  // A command's arguments and output may hold anything.
  return { summary: line.replace(/(Failed to execute "[^\s"]+)\s.*/, '$1 …"'), detail: '' };
}

/** Uses only Terragrunt's last error, because the earlier errors quote the code and its values. */
export function terragruntFailure(subcommand: string, log: string, checkout: string): CheckFailure {
  const entries = log.split('\n').map(embeddedJson);
  const last = textOf(
    entries.findLast((entry) => textOf(entry, 'level') === 'error'),
    'msg',
  ).replaceAll(`${checkout}/`, '');
  const listed = [...last.matchAll(/^\* (?!\d* ?errors? occurred)(.+)$/gm)].map(([, line = '']) => line);
  const diagnostics = unique(listed.length ? listed : [last.split('\n')[0] || 'it gave no reason']).map(diagnosticOf);
  const message = `terragrunt ${subcommand} failed: ${diagnostics[0]?.summary ?? ''}`;
  return new CheckFailure('configuration', message, { diagnostics, transient: looksTransient(last) });
}

export function gateFailure(fault: GateFault): CheckFailure {
  if ('refused' in fault) {
    const message = `A hook, a run_cmd or a dependency's extra_arguments asks the engine for "${fault.refused}", which driftwarden never runs on their behalf.`;
    return new CheckFailure('configuration', message);
  }
  const { errors: diagnostics } = readTextOutput(fault.stderr);
  const message = `The outputs of a dependency could not be read: ${diagnostics[0]?.summary ?? 'the engine gave no reason'}`;
  return new CheckFailure('init', message, { diagnostics, transient: looksTransient(fault.stderr) });
}
