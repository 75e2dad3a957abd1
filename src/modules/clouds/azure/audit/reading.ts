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

const newestFirst = (a: AuditEvent, b: AuditEvent): number => byText<AuditEvent>(({ time }) => time)(b, a);

/** What a reading lacks about the resource with an id. */
export type Limits = Pick<Subject, 'gap' | 'pending' | 'logIsEmpty'>;

function subjectsIn(operations: Operation[], limitsOf: (id: string) => Limits): LogReading['subjectOf'] {
  const writes = operations.filter(({ successfulWrite, unfinished }) => successfulWrite || unfinished);
  const byKey = groupBy(writes, ({ key }) => key);
  const byParent = groupBy(
    writes.flatMap((write) => parentsOf(write.key).map((parent) => ({ parent, write }))),
    ({ parent }) => parent,
  );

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
    return { writes: [...history.keys()], claims, logIsEmpty: operations.length === 0, ...limitsOf(id) };
  };

  return (finding) => {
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
    return { writes: near, claims, logIsEmpty: operations.length === 0, ...limitsOf(identity.id) };
  };
}

/** A write that means one thing as a PUT and another as a PATCH names nobody. */
function agreedSubject(asPut: Subject, asPatch: Subject, patches: Map<AuditEvent, Operation>): Subject {
  const originals = new Map([...patches].map(([original, patch]) => [patch as AuditEvent, original]));
  const writes = unique([...asPut.writes, ...asPatch.writes.map((write) => originals.get(write) ?? write)]);
  const claims = asPut.claims.map((claim, index) => ({
    ...claim,
    judge(event: AuditEvent): Judgement {
      const judgement = claim.judge(event);
      return judgement === asPatch.claims[index]?.judge(patches.get(event) ?? event) ? judgement : 'doubtful';
    },
  }));
  return { ...asPut, writes: writes.sort(newestFirst), claims };
}

export function activityReading(operations: Operation[], limitsOf: (id: string) => Limits): LogReading {
  const patches = new Map<AuditEvent, Operation>(
    operations.filter(({ mayBePatch }) => mayBePatch).map((write) => [write, { ...write, method: 'PATCH' }]),
  );
  const asPut = subjectsIn(operations, limitsOf);
  if (patches.size === 0) return { sendsWholeResources: true, subjectOf: asPut, evidenceOf: pickEvidence };
  const asPatch = subjectsIn(
    operations.map((operation) => patches.get(operation) ?? operation),
    limitsOf,
  );
  return {
    sendsWholeResources: true,
    subjectOf: (finding) => agreedSubject(asPut(finding), asPatch(finding), patches),
    evidenceOf: pickEvidence,
  };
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
      reading: activityReading(gap ? [] : operations, () => ({ gap })),
      events: rows.length,
      writes: operations.filter(({ successfulWrite }) => successfulWrite).length,
    };
  },
};
