import { z } from 'zod';
import { textOf } from '../../../../domain/estate/tracked.js';
import type { Diagnostic, LockHolder } from '../../../../domain/findings/report.js';
import { embeddedJson } from '../../../../domain/json.js';
import { instant, SECOND } from '../../../../domain/time.js';

/** What a command printed, without source snippets and values, which can hold secrets that nothing marks. */
export interface EngineOutput {
  lines: string[];
  errors: Diagnostic[];
  warnings: Diagnostic[];
  /** The address and id of each managed resource. */
  refreshed: string[];
}

const LogLine = z.object({
  '@message': z.string(),
  type: z.string().optional(),
  hook: z.object({ resource: z.object({ addr: z.string() }).optional(), id_value: z.string().optional() }).optional(),
  diagnostic: z
    .object({
      severity: z.string(),
      summary: z.string(),
      detail: z.string().default(''),
      address: z.string().optional(),
      range: z.object({ filename: z.string(), start: z.object({ line: z.number() }) }).optional(),
    })
    .optional(),
});

/** `init` has no JSON form in older engines. Its diagnostics are paragraphs under an "Error:" or "Warning:" line. */
export function readTextOutput(...streams: string[]): EngineOutput {
  const output: EngineOutput = { lines: [], errors: [], warnings: [], refreshed: [] };
  for (const text of streams) {
    // `split` makes no cut at the very start, which is where a diagnostic may be.
    const [before = '', ...sections] = `\n${text}`.replace(/^[│╷╵] ?/gm, '').split(/^(?=(?:Error|Warning): )/m);
    output.lines.push(...before.split('\n').filter((line) => line.trim()));
    for (const section of sections) {
      const [heading = '', ...paragraphs] = section.split(/\n\s*\n/);
      const place = /^\s+on (\S+) line (\d+)/m.exec(section);
      const prose = paragraphs.filter((paragraph) => !/^\s+(?:on \S+ line \d+|\d+: )/m.test(paragraph));
      const unwrap = (paragraph: string): string => paragraph.trim().replace(/\s*\n\s*/g, ' ');
      (heading.startsWith('Error') ? output.errors : output.warnings).push({
        summary: unwrap(heading.replace(/^\w+: /, '')),
        detail: prose.map(unwrap).join('\n').trim(),
        location: place ? `${place[1] ?? ''}:${place[2] ?? ''}` : undefined,
      });
    }
  }
  return output;
}

export function readJsonOutput(stdout: string, stderr: string): EngineOutput {
  const output = readTextOutput(stderr);
  for (const text of stdout.split('\n')) {
    const line = LogLine.safeParse(embeddedJson(text)).data;
    if (line?.diagnostic) {
      const { severity, summary, detail, address, range } = line.diagnostic;
      const location = range && `${range.filename}:${range.start.line}`;
      (severity === 'error' ? output.errors : output.warnings).push({ summary, detail, address, location });
    } else if (line) {
      output.lines.push(line['@message'].replace(/ \[\w+=.*\]$/s, ''));
      if (line.type === 'refresh_complete' && !/(?:^|\.)data\./.test(line.hook?.resource?.addr ?? ''))
        output.refreshed.push(`${line.hook?.resource?.addr ?? ''} ${line.hook?.id_value ?? ''}`);
    }
  }
  return output;
}

/** `info` gives the engine's fields of a lock by name. Undefined if the lock has no id, and so is not described. */
function lockOf(info: (name: string) => string, now: number): LockHolder | undefined {
  if (!info('ID')) return undefined;
  // Go prints "2030-01-31 09:00:00.123456789 +0000 UTC".
  const created = Date.parse(info('Created').replace(/^(\S+) (\S+) ([+-]\d\d)(\d\d).*$/, '$1T$2$3:$4'));
  // A server that keeps no time gives Go's zero, which is in the year 1.
  const isDated = created > 0;
  return {
    id: info('ID'),
    who: info('Who'),
    operation: info('Operation').replace('OperationType', '').toLowerCase(),
    created: isDated ? instant(created) : null,
    ageSeconds: isDated ? Math.max(0, Math.round((now - created) / SECOND)) : null,
  };
}

/** Reads the JSON that an engine stores with a lock. */
export function lockInRecord(record: string, now: number): LockHolder | undefined {
  const json = embeddedJson(record);
  return lockOf((name) => textOf(json, name), now);
}

/** What the backend said, and any lock that the engine describes, if the lock is why the command failed. */
export function lockErrorIn(errors: Diagnostic[], now: number): { said: string; lock?: LockHolder } | undefined {
  const detail = errors.find(({ summary }) => summary === 'Error acquiring the state lock')?.detail;
  if (detail === undefined) return undefined;
  const lock = lockOf((name) => new RegExp(`^\\s+${name}:[ \\t]*(.*)$`, 'm').exec(detail)?.[1]?.trim() ?? '', now);
  const [said = ''] = detail.replace(/^Error message: /, '').split(/\s*(?:Lock Info:|\w+ acquires a state lock)/);
  return { said: said.replace(/\s+/g, ' '), lock };
}
