import { NOT_KEPT } from '../../../../domain/attribution/audit-log.js';
import { combineRules } from '../../../../domain/cloud-rules.js';
import { leavesOf } from '../../../../domain/json.js';
import { unique } from '../../../../domain/lists.js';
import { liveEffects } from '../../../../domain/risk/effects.js';
import { Redactor } from '../../../../domain/secrets/redactor.js';
import type { CreatedResource, WatchedWrite } from '../../../../domain/watch/feed.js';
import { common } from '../../common/index.js';
import { mentionKey } from '../inventory/names.js';
import { AWS_RULES } from '../rules/index.js';
import { pickEvidence, type CloudTrailEvent } from './cloudtrail-event.js';
import { isControllerTag, LIFECYCLES, valuesAt, withoutPath } from './creation-table.js';
import { isGlobalService } from './resource-match.js';

const RULES = combineRules([AWS_RULES, common.rules]);

/** Workloads make these calls all day. Each names a resource, and changes nothing that a plan compares. */
const EVERYDAY_CALL = new RegExp(
  `^(?:${[
    'CreateLogStream',
    'DeleteLogStream',
    'PutLogEvents',
    'StartQuery',
    'StopQuery',
    'FilterLogEvents',
    'CreateGrant',
    'RetireGrant',
    'CreateNetworkInterface',
    'AssignPrivateIpAddresses',
    'UpdateInstance(?:Information|AssociationStatus)',
    'PutInventory',
    'PutComplianceItems',
    'SendCommand',
    '(?:Start|Resume|Terminate)Session',
    'SendSSHPublicKey',
    'Create(?:DB|DBCluster)?Snapshots?',
    'CreateBackup',
    'PutImage',
    '(?:Initiate|Complete)LayerUpload',
    'UploadLayerPart',
    'BatchDeleteImage',
    'CreateInvalidation',
    '(?:Register|Deregister)Targets',
    'RunTask',
    'Start(?:Execution|Build|QueryExecution|JobRun)',
    'PurgeQueue',
  ].join('|')})$`,
);

/** AWS creates these resources under the caller's role when something first logs, or is first set up in the console. */
const SIDE_EFFECT = /:log-group:\/aws\/|:(?:role|policy)\/(?:aws-)?service-role\//;

/** A request names its target near the top. Deeper names are mostly resources that the target refers to. */
const DEEPEST_TARGET = 3;

export function toWatchedWrite(event: CloudTrailEvent): WatchedWrite {
  const { service, operation, request, region = '', byEngine } = event;
  const own = LIFECYCLES.filter((lifecycle) => lifecycle.service === service);
  const creating = own.find(({ createdBy }) => createdBy === operation);
  const made = creating?.made(event) ?? [];
  // An application may create its queue or topic on every start, and the call succeeds even if that already exists.
  const mayRepeat = ['sqs', 'sns'].includes(service) && event.actor?.kind !== 'person';
  const isControlled = leavesOf(request).some(({ keys, value }) => [...keys, String(value)].some(isControllerTag));
  const creates = made
    .filter((id) => !SIDE_EFFECT.test(id) && !mayRepeat && !isControlled)
    .map((id): CreatedResource => {
      const given =
        service === 'ec2' ? valuesAt(request, 'groupName') : service === 'route53' ? valuesAt(request, 'name') : [];
      const name = given[0] ?? /:log-group:(.*)/.exec(id)?.[1] ?? id.replace(/^.*[:/]/, '');
      const place = { list: 'regions', name: isGlobalService(service) ? 'global' : region } as const;
      return {
        key: id,
        id,
        type: creating?.type ?? '',
        name,
        place,
        inside: [withoutPath(id)],
        certain: true,
        byEngine,
        ...(request !== null && {
          createdWith: liveEffects(creating?.type ?? '', null, request, new Redactor([]), RULES),
        }),
      };
    });

  const sent = leavesOf(request).flatMap(({ keys, value }) =>
    keys.length <= DEEPEST_TARGET && typeof value === 'string' ? [value] : [],
  );
  // A create names the VPC or the role that the new resource uses, and changes neither.
  const names = creating
    ? [...made, ...creates.map(({ name }) => name)]
    : EVERYDAY_CALL.test(operation)
      ? []
      : [...sent, ...event.resources];
  return {
    event,
    targets: unique(names).flatMap((name) => [mentionKey(service, name), mentionKey('', name)]),
    creates,
    deletes: own.find(({ deletedBy }) => deletedBy === operation)?.deleted(event) ?? [],
    evidence: pickEvidence(event, () => NOT_KEPT),
  };
}
