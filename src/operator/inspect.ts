import { createHmac, randomBytes } from 'node:crypto';
import { displayName, readUserFile } from '../adapters/files/read.js';
import { LARGEST_PLAN, readPlan } from '../adapters/terraform/read-plan.js';
import { attribute, notChecked, withAttribution } from '../domain/attribution/attribute.js';
import type { KnownPrincipals } from '../domain/attribution/principals.js';
import { UserError } from '../domain/errors.js';
import { analyse, openPlan, type OpenedPlan } from '../domain/plan/analyse.js';
import { mayBeLiveChange, type Attribution, type Finding, type Report } from '../domain/report.js';

export interface Inspection {
  file: string;
  auditLogs: string[];
  known: KnownPrincipals;
}

function attributeAll(report: Report, attributionOf: (finding: Finding) => Attribution): Report {
  const findings = report.findings.map((finding) =>
    mayBeLiveChange(finding.cause) ? withAttribution(finding, attributionOf(finding)) : finding,
  );
  return { ...report, findings };
}

async function withCallers(report: Report, { auditLogs, known }: Inspection, open: () => OpenedPlan): Promise<Report> {
  if (auditLogs.length === 0) return attributeAll(report, () => notChecked('no --audit-log was given'));
  const { readCloudTrailFile } = await import('../adapters/aws/cloudtrail-file.js');
  const { cloudTrailReading, isAwsResource } = await import('../adapters/aws/reading.js');
  const events = (await Promise.all(auditLogs.map(readCloudTrailFile))).flat();
  const { index, redactor } = open();
  const context = {
    reading: cloudTrailReading(events),
    known,
    redactor,
    inClear: (finding: Finding) => index.inClear(finding),
  };
  return {
    ...attributeAll(report, (finding) =>
      isAwsResource(finding) ? attribute(finding, context) : notChecked(`CloudTrail does not cover ${finding.type}`),
    ),
    auditLog: { events: events.length, writes: events.filter(({ successfulWrite }) => successfulWrite).length },
  };
}

/** The analysis of a check, on a saved plan, with no Temporal and no cloud. */
export async function inspect(inspection: Inspection): Promise<Report> {
  const { file, auditLogs } = inspection;
  if ([file, ...auditLogs].filter((path) => path === '-').length > 1)
    throw new UserError('Only one file can come from standard input.');
  const plan = readPlan(await readUserFile(file, LARGEST_PLAN), displayName(file));
  const key = randomBytes(32);
  const seal = (text: string): string => createHmac('sha256', key).update(text).digest('hex');
  return withCallers(analyse(plan, { seal }).report, inspection, () => openPlan(plan, seal));
}
