import { field, isObject, type Json } from '../../../../domain/json.js';
import { syntaxErrorIn } from '../../../../infra/files/json-syntax.js';

const HOW = 'Make one with "terraform plan -out=tfplan", then "terraform show -json tfplan".';
const HOW_WHAT_IF = 'Save a what-if with "az deployment … what-if --no-pretty-print --output json".';

/** Says what a file that is not JSON seems to be, and what to do. It never quotes the file, which may hold secrets. */
export function describeNonJson(text: string): string {
  const start = text.trimStart();
  if (start === '') return `is empty, so the command that wrote it probably failed. ${HOW} ${HOW_WHAT_IF}`;
  if (text.startsWith('PK\u0003\u0004'))
    return 'is a binary saved plan. Convert it with "terraform show -json FILE", in its root.';
  if (text.startsWith('\u001f')) return 'is compressed. Unpack it first.';
  if (text.includes('\u0000')) return 'is binary, or UTF-16 with no byte order mark. Save the JSON as UTF-8.';
  if (start.startsWith('{"@level"')) return describeJson({ '@level': '' }) ?? '';
  if (/^\[command\]/.test(start))
    return 'starts with the output of the setup-terraform wrapper. Set "terraform_wrapper: false".';
  if (/^[[{]/.test(start))
    return `is truncated or damaged: ${syntaxErrorIn(text).message}. Write it again, and check that the command succeeded.`;
  if (start.startsWith('ERROR:')) return 'is an error of the az CLI: the what-if failed, and says nothing about drift.';
  if (/Resource (?:and property )?changes/.test(text))
    return `is a what-if's output for people, not JSON. ${HOW_WHAT_IF}`;
  if (text.includes('"format_version"') || text.includes('"changeType"'))
    return 'has other text before its JSON, such as a warning, a comment or a code fence. Remove it.';
  if (/Terraform|OpenTofu|Plan: \d|No changes/.test(text)) return `is an engine's output for people, not JSON. ${HOW}`;
  return `is not JSON. ${HOW}`;
}

/** Says what a JSON document seems to be. Undefined if it is a plan. */
export function describeJson(json: Json): string | undefined {
  const has = (...keys: string[]): boolean => keys.some((key) => field(json, key) !== undefined);
  if (has('format_version') && has('planned_values', 'resource_changes', 'errored')) return undefined;
  if (has('encrypted_data'))
    return 'is an encrypted OpenTofu file. Convert the plan with "tofu show -json FILE", in its root.';
  const isShownState = has('format_version') && (has('values') || (isObject(json) && Object.keys(json).length <= 2));
  if (has('lineage', 'serial') || isShownState) return `is a state, not a plan, so it holds no comparison. ${HOW}`;
  if (has('@level')) return `is the log of "plan -json", which has no values in it. ${HOW}`;
  if (has('Events', 'Records', 'eventName', 'detail-type'))
    return 'is a CloudTrail log, not a plan. Give it with --audit-log, beside a plan.';
  if ([field(json, 'value') ?? json].flat().some((row) => field(row, 'eventTimestamp')))
    return 'is an Activity Log, not a plan. Give it with --audit-log, beside a plan.';
  if (has('resourceTypes')) return 'is a what-if allowlist, not a result. Give it with --noise, beside a what-if.';
  if (has('contentVersion')) return `is an ARM template or its parameters, so it holds no comparison. ${HOW_WHAT_IF}`;
  return `is JSON, but not a Terraform or OpenTofu plan, or an ARM what-if result. ${HOW} ${HOW_WHAT_IF}`;
}
