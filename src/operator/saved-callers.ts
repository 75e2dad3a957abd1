import { attribute, notChecked, withAttribution, type AttributionContext } from '../domain/attribution/attribute.js';
import { mayBeLiveChange, type Attribution, type Finding } from '../domain/findings/finding.js';
import type { Report } from '../domain/findings/report.js';
import { loadSavedLogFormats } from '../modules/clouds/index.js';

function attributeAll(report: Report, attributionOf: (finding: Finding) => Attribution): Report {
  const findings = report.findings.map((finding) =>
    mayBeLiveChange(finding.cause) ? withAttribution(finding, attributionOf(finding)) : finding,
  );
  return { ...report, findings };
}

/** Names callers from the logs that are saved in these files. */
export async function withSavedCallers(
  report: Report,
  auditLogs: string[],
  context: Omit<AttributionContext, 'reading'>,
): Promise<Report> {
  if (auditLogs.length === 0) return attributeAll(report, () => notChecked('no --audit-log was given'));
  const { readSavedLogs } = await import('../infra/files/saved-log.js');
  const formats = await loadSavedLogFormats();
  const logs = await readSavedLogs(auditLogs, formats);

  const attributionOf = (finding: Finding): Attribution => {
    const format = formats.find((format) => format.covers(finding));
    if (!format) return notChecked(`driftwarden reads no audit log for ${finding.type}`);
    const reading = logs.get(format)?.reading;
    return reading ? attribute(finding, { ...context, reading }) : notChecked(`no ${format.name} was given`);
  };
  const total = (count: 'events' | 'writes'): number => [...logs.values()].reduce((sum, log) => sum + log[count], 0);
  return { ...attributeAll(report, attributionOf), auditLog: { events: total('events'), writes: total('writes') } };
}
