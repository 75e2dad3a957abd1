import type { AuditEvent, Judgement, LogReading, Subject } from '../../../../domain/attribution/audit-log.js';
import { byText, groupBy, unique } from '../../../../domain/lists.js';
import type { Finding } from '../../../../domain/findings/finding.js';
import { isArmType } from '../what-if.js';
import { listClaims } from './claims.js';
import { historyOfMember } from '../members/history.js';
import { armIdentityOf } from '../inventory/names.js';
import { pickEvidence, type Operation } from './operations.js';
import { ancestorsOf, keyOf, parentsOf } from '../resource-id.js';
import { whatIfClaimsOf } from './whatif-claims.js';

export function activityReading(operations: Operation[], gapOf: (id: string) => string | undefined): LogReading {
  const writes = operations.filter(({ successfulWrite, unfinished }) => successfulWrite || unfinished);
  const byKey = groupBy(writes, ({ key }) => key);
  const byParent = groupBy(
    writes.flatMap((write) => parentsOf(write.key).map((parent) => ({ parent, write }))),
    ({ parent }) => parent,
  );

  const newestFirst = (a: Operation, b: Operation): number => byText<Operation>(({ time }) => time)(b, a);

  const memberSubject = (id: string, { member, attributes }: Finding): Subject => {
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

  const subjectOf = (finding: Finding): Subject => {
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
