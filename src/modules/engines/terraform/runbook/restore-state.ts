import type { CloudRules } from '../../../../domain/cloud-rules.js';
import { step, type RollbackContext, type RollbackStep } from '../../../../domain/fixes/rollback.js';
import { stateDownloadCommand, type StatePoint } from '../../../../domain/fixes/state-point.js';
import { shellCommand } from '../../../../domain/text.js';
import { engineCommand, type RootRollback } from './command.js';

const EARLIER = 'earlier.tfstate';
const PLAN = 'earlier.tfplan';
const BACKUP = 'before-rollback.tfstate';

/**
 * Takes the stored state out of a saved plan, where it is `tfstate-prev`, and puts back the serial and lineage that it
 * lacks there.
 */
function extractCommand(printPlan: string, { serial, lineage }: StatePoint): string {
  const edits = [`1,5s/"serial": *0,/"serial": ${serial ?? 0},/`, `1,5s/"lineage": *""/"lineage": "${lineage ?? ''}"/`];
  const sed = shellCommand('sed', ...edits.flatMap((edit) => ['-e', edit]));
  return `${printPlan} > ${PLAN} && unzip -p ${PLAN} tfstate-prev | ${sed} > ${EARLIER} && rm ${PLAN}`;
}

function movedOn({ serial, lineage }: StatePoint, latest: RollbackContext['latest']): string {
  const lost = 'Restoring forgets all that was applied since, for other cases too, and leaves it live.';
  if (!latest?.lineage) return `Whether the state has moved on from serial ${serial ?? ''} is not known. ${lost}`;
  if (latest.lineage !== lineage)
    return `The latest check read another state, of lineage ${latest.lineage}. The commands refuse to overwrite it.`;
  return latest.serial === serial
    ? `At the latest check the state was still at serial ${serial ?? ''}. Unless it was applied since, there is nothing to restore.`
    : `The state has moved on from serial ${serial ?? ''} to ${latest.serial ?? ''}. ${lost}`;
}

/**
 * Restores with `state push`, which takes the lock and keeps DynamoDB's digest right. Copying the object back would do
 * neither.
 */
export function restoreStateStep(context: RootRollback, rules: CloudRules): RollbackStep {
  const { point, printPlan, latest } = context;
  const download = point && stateDownloadCommand(point, EARLIER, rules);
  const fetch = download ?? (point && printPlan && extractCommand(printPlan, point));
  if (!point?.lineage || !fetch)
    return step("No earlier state was recorded, so look for one in the backend's own history if it is damaged.");
  const { serial, lineage } = point;
  const source = download
    ? `version ${point.version ?? ''}`
    : `the copy in that check's saved plan (${point.whyNoVersion ?? 'no version can be named'})`;
  const push = [
    `${engineCommand(context, 'state', 'pull')} > ${BACKUP}`,
    // A lower serial needs -force, which turns off the engine's own check of the lineage too.
    ...[BACKUP, EARLIER].map((file) => shellCommand('grep', '-qF', '-e', lineage, file)),
    `${engineCommand(context, 'state', 'push', '-force', '-')} < ${EARLIER}`,
  ];
  return step(`Last resort, with the pipeline stopped: restore serial ${serial ?? ''} of the state from ${source}.`, {
    warnings: [
      movedOn(point, latest),
      'This changes no live resource, and brings none back.',
      `${EARLIER}, ${BACKUP} and any ${PLAN} hold secrets. Never commit them; delete them once a plan is as you expect.`,
    ],
    commands: [`(umask 077 && ${fetch})`, `(umask 077 && ${push.join(' && ')})`],
  });
}
