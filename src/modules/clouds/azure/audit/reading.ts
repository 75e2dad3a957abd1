import {
  TOO_OLD,
  type AuditEvent,
  type Judgement,
  type LogReading,
  type Subject,
} from '../../../../domain/attribution/audit-log.js';
import { textOf } from '../../../../domain/estate/tracked.js';
import type { ComparedFinding } from '../../../../domain/findings/finding.js';
import { field, type Json } from '../../../../domain/json.js';
import { byText, groupBy, unique } from '../../../../domain/lists.js';
import type { SavedLogFormat } from '../../../../infra/files/saved-log.js';
import { armIdentityOf, isAzureResource } from '../inventory/names.js';
import { historyOfMember } from '../members/history.js';
import { ancestorsOf, keyOf, parentsOf } from '../resource-id.js';
import { isArmType } from '../what-if.js';
import { parseRow } from './activity-row.js';
import { listClaims } from './claims.js';
import { operationsIn, pickEvidence, type Operation } from './operations.js';
import { whatIfClaimsOf } from './whatif-claims.js';

export function activityReading(operations: Operation[], gapOf: (id: string) => string | undefined): LogReading {
  const writes = operations.filter(({ successfulWrite, unfinished }) => successfulWrite || unfinished);
  const byKey = groupBy(writes, ({ key }) => key);
  const byParent = groupBy(
    writes.flatMap((write) => parentsOf(write.key).map((parent) => ({ parent, write }))),
    ({ parent }) => parent,
  );

  const newestFirst = (a: Operation, b: Operation): number => byText<Operation>(({ time }) => time)(b, a);

  const memberSubject = (id: string, { member, attributes }: ComparedFinding): Subject => {
    const { path: attribute = '', elements = [] } = attributes[0] ?? {};
    const key = keyOf(id);
    const holders = [key, ...ancestorsOf(key)].flatMap((holder) => byKey.get(holder) ?? []);
    const siblings = parentsOf(key).flatMap((parent) => (byParent.get(parent) ?? []).map(({ write }) => write));
    const history = historyOfMember(
      { id, value: elements[0]?.live, predates: member?.predates },
      unique([...holders, ...siblings]).sort(newestFirst),
    );
    const judge = (event: AuditEvent): Judgement => history.get(event as Operation) ?? 'unrelated';
    const claims = [{ attribute, resent: true, judge }];
    return { writes: [...history.keys()], claims, gap: gapOf(id), logIsEmpty: operations.length === 0 };
  };

  const subjectOf = (finding: ComparedFinding): Subject => {
    if (finding.member?.id) return memberSubject(finding.member.id, finding);
    const identity = armIdentityOf(finding.type, finding.identity);
    if (!identity) return { writes: [], claims: [], gap: `the Activity Log does not cover an ${finding.type}` };
    const key = keyOf(identity.id);
    const own = isArmType(finding.type)
      ? whatIfClaimsOf(finding, identity.id, byKey.get(key) ?? [])
      : listClaims(finding, identity);
    const claims = own.map((claim) => ({
      attribute: claim.attribute,
      // A PUT sends the whole resource again, and a DELETE of what is gone succeeds too.
      resent: true,
      judge: (event: AuditEvent) => claim.judge(event as Operation),
    }));
    const above = ancestorsOf(key).flatMap((ancestor) => byKey.get(ancestor) ?? []);
    const near = [
      ...(byKey.get(key) ?? []),
      ...(byParent.get(key) ?? []).map(({ write }) => write),
      ...above.filter((write) => claims.some(({ judge }) => judge(write) !== 'unrelated')),
    ];
    near.sort(newestFirst);
    return { writes: near, claims, gap: gapOf(identity.id), logIsEmpty: operations.length === 0 };
  };
  return { sendsWholeResources: true, subjectOf, evidenceOf: pickEvidence };
}

/** A script that saves the API's responses may have saved an error too. */
function refusalIn(entry: Json): string | undefined {
  const error = field(entry, 'error') ?? entry;
  const code = textOf(error, 'code') || textOf(error, 'Code');
  const message = textOf(error, 'message') || textOf(error, 'Message');
  if (/more than \d+ days in the past/i.test(message)) return TOO_OLD;
  if (code === 'AuthorizationFailed') return 'access to the Activity Log was denied';
  return /TooManyRequests|Throttl/i.test(code) ? 'the Activity Log throttled the request' : undefined;
}

export const SAVED_ACTIVITY_LOG: SavedLogFormat = {
  name: 'Activity Log',
  exportCommand: 'az monitor activity-log list',
  covers: isAzureResource,
  recognises: (entry) => parseRow(entry) !== undefined || refusalIn(entry) !== undefined,
  read(entries) {
    const rows = entries.flatMap((entry) => parseRow(entry) ?? []);
    const gap = entries.map(refusalIn).find(Boolean);
    const operations = operationsIn(rows);
    return {
      // With a part of the log missing, what is left could name the wrong caller.
      reading: activityReading(gap ? [] : operations, () => gap),
      events: rows.length,
      writes: operations.filter(({ successfulWrite }) => successfulWrite).length,
    };
  },
};
