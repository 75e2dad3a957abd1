import type { Judgement } from '../../../../domain/attribution/audit-log.js';
import { field, keysOf, type Json } from '../../../../domain/json.js';
import { unique } from '../../../../domain/lists.js';
import { CANNED_ACLS } from './bucket-table.js';
import { parameter, partsAt, type Call } from './request.js';
import { textOf, texts, verdict } from './sent-values.js';

const GRANT_HEADER = 'x-amz-grant-';

/** A group of grantees is identified by the last segment of its URI. */
const grantText = (grantee: string, permission: string): string => `${grantee.replace(/^.*\//, '')} ${permission}`;

/** Reads a list of grants from a request, an `aws_s3_bucket` or an `aws_s3_bucket_acl`. */
function grantsOf(grants: Json[]): string[] {
  return grants.flatMap((grant) => {
    const [grantee = grant] = partsAt(grant, 'grantee');
    const name = ['id', 'uri', 'emailAddress'].map((key) => textOf(parameter(grantee, key))).find(Boolean) ?? '';
    return texts(parameter(grant, 'permission', 'permissions')).map((permission) => grantText(name, permission));
  });
}

/** A header lists its grantees as `id="…", uri="…"`. */
function grantsInHeaders(headers: Json | undefined): string[] {
  return keysOf(headers)
    .filter((name) => name.startsWith(GRANT_HEADER))
    .flatMap((name) => {
      const permission = name.slice(GRANT_HEADER.length).toUpperCase().replace('-', '_');
      const grantees = textOf(field(headers, name)).split(',');
      return grantees.map((grantee) => grantText(grantee.replace(/^\s*\w+=|"/g, '').trim(), permission));
    });
}

/** Whether a call gave a bucket its live grants. Either side may omit the owner's full control. */
export function judgeGrants(liveValue: Json, { operation, request }: Call): Judgement {
  if (operation !== 'PutBucketAcl') return 'unrelated';
  const policy = partsAt(liveValue, 'grant');
  const live = grantsOf(policy.length ? policy : [liveValue].flat());
  const canned = field(CANNED_ACLS, textOf(parameter(request, 'x-amz-acl')));
  const listed = [
    ...grantsOf(partsAt(request, 'AccessControlPolicy.AccessControlList.Grant')),
    ...grantsInHeaders(parameter(request, 'accessControlList')),
  ];
  // S3 stores an e-mail address as an id.
  const isUnreadable = listed.length === 0 || listed.some((grant) => grant.includes('@'));
  if (!canned && isUnreadable) return 'possible';

  // A canned ACL does not name the owner, and gives nobody else full control.
  const owners = canned
    ? live.filter((grant) => /^[0-9a-f]+ FULL_CONTROL$/.test(grant)).slice(0, 1)
    : texts(partsAt(request, 'AccessControlPolicy.Owner.ID')).map((id) => grantText(id, 'FULL_CONTROL'));
  const others = (grants: string[]): string =>
    unique(grants.filter((grant) => !owners.includes(grant)))
      .sort()
      .join();
  return verdict(others(canned ? texts(canned) : listed) === others(live));
}
