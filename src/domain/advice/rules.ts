import type { Cause, Finding } from '../findings/finding.js';
import { unique } from '../lists.js';
import { unmutable } from '../noise/unmutable.js';
import { SENSITIVE } from '../secrets/masks.js';
import { listSome } from '../text.js';
import type { Change, ChangeKind } from './changes.js';
import type { Recommendation, Situation } from './situation.js';
import { isReplacedForSpelling } from './spelling.js';
import { forPipelineDeployment, forUndeployed, placesToChange } from './stateless.js';

type Rule = (situation: Situation) => Recommendation | undefined;

const listPaths = (changes: Change[]): string => listSome(unique(changes.map(({ path }) => path)));
const ofKind = ({ changes }: Situation, kind: ChangeKind): Change[] => changes.filter((change) => change.kind === kind);
const allAre = ({ changes }: Situation, ...kinds: ChangeKind[]): boolean =>
  changes.every(({ kind }) => kinds.includes(kind));
const allHaveCause = ({ findings }: Situation, ...causes: Cause[]): boolean =>
  findings.every(({ cause }) => causes.includes(cause));
const anApply = ({ isStateless }: Situation): string => (isStateless ? 'a deployment' : 'an apply');
const destroys = ({ allFindings }: Situation): boolean => allFindings.some(({ destructive }) => destructive);
const undecided = (why: string): Recommendation => ({ path: null, why: `${why}; the owner decides` });

/** All advice to `update-code` goes through here, so that it never keeps a risk or undoes a change in the code. */
function keep(situation: Situation, why: string): Recommendation {
  const { weakening, findings, changes } = situation;
  if (weakening) return undecided(`${why}, but it has a risk: ${weakening.reason}`);
  const merged = changes.filter(
    ({ kind, cause }) => kind !== 'one-way' && kind !== 'spelling' && (cause === 'unapplied-code' || cause === 'mixed'),
  );
  if (merged.length)
    return undecided(`${why}, but keeping all that is live would undo the code's change to ${listPaths(merged)}`);
  return { path: 'update-code', why: why + placesToChange(findings) };
}

function revert(situation: Situation, why: string): Recommendation {
  const oneWay = ofKind(situation, 'one-way');
  const caveat = oneWay.length ? `; ${listPaths(oneWay)} cannot go back, so the code has to follow there` : '';
  const byHand = destroys(situation) ? `; ${anApply(situation)} would destroy something, so put it back by hand` : '';
  return { path: 'revert-live', why: why + caveat + byHand };
}

const spelling: Rule = (situation) => {
  if (!allAre(situation, 'spelling')) return undefined;
  const why = `${listPaths(situation.changes)} differs only in letter case or spelling, so the code should spell it as the cloud does`;
  return keep(situation, destroys(situation) ? `${why}; until it does, an apply replaces the resource` : why);
};

const platformTags: Rule = (situation) => {
  if (!allAre(situation, 'platform-tag')) return undefined;
  const why = 'the platform adds these tags itself, and would add them again';
  const refusal = unmutable(situation.allFindings, situation.rules);
  if (refusal === undefined) return { path: 'noise', why };
  const holdsSecret = JSON.stringify(situation.changes).includes(SENSITIVE);
  return holdsSecret
    ? undecided(`${why}, but ${refusal}`)
    : keep(situation, `${why}, and no noise rule may cover them here`);
};

const dataSource: Rule = ({ findings }) => {
  const read = unique(findings.flatMap(({ dataSources = [] }) => dataSources));
  if (read.length === 0 || findings.some(({ cause }) => cause !== 'undetermined' && cause !== 'unapplied-code'))
    return undefined;
  return undecided(
    `live is as it was applied, and the code reads ${listSome(read)}, whose result may have changed. Apply the new value, or pin the old one`,
  );
};

const oneWayChange: Rule = (situation) => {
  const oneWay = ofKind(situation, 'one-way');
  const [first] = oneWay;
  if (!first || (situation.weakening && situation.kind === 'live' && !allAre(situation, 'one-way'))) return undefined;
  const why = `${listPaths(oneWay)} is ahead of the code, and ${first.what ?? ''}`;
  const others = situation.changes.filter(({ kind }) => !['one-way', 'harmless', 'autoscaled'].includes(kind));
  return others.length
    ? undecided(
        `${why}, so the code has to follow there; ${listPaths(others)} differs too, and is not known to be harmless`,
      )
    : keep(situation, why);
};

const unappliedCode: Rule = (situation) => {
  const { kind, findings, weakening, isStateless } = situation;
  const cautions = `${destroys(situation) ? '; read what it replaces first' : ''}${weakening ? `; first weigh its risk: ${weakening.reason}` : ''}`;
  if (isStateless && allHaveCause(situation, 'unapplied-code'))
    return { path: 'apply-code', why: forUndeployed(findings) + cautions };
  if (kind !== 'code' && situation.changes.some(({ cause }) => cause !== 'unapplied-code')) return undefined;
  if (findings.some((finding) => isReplacedForSpelling(finding, situation.rules)))
    return undecided('the code has changed, but only a spelling forces the replacement: correct that before an apply');
  if (findings.some(({ cause }) => cause === 'undetermined'))
    return undecided('the plan does not say why this differs');
  if (allHaveCause(situation, 'state-only')) return { path: 'apply-code', why: 'an apply changes only the state' };
  return { path: 'apply-code', why: `the code has changed, and live is as the state has it${cautions}` };
};

const exposed: Rule = (situation) => {
  const open = situation.findings.find(({ exposure, cause }) => exposure?.side === 'live' && cause !== 'live-delete');
  return open && revert(situation, `live is open where the code is not: ${open.exposure?.what ?? ''}`);
};

const deleted: Rule = (situation) => {
  if (!situation.findings.some(({ cause }) => cause === 'live-delete')) return undefined;
  const opened = situation.findings.find(({ exposure }) => exposure?.side === 'code')?.exposure;
  const caution = opened ? `; first ask why it was deleted, since ${opened.what}` : '';
  return {
    path: situation.isStateless ? 'revert-live' : 'apply-code',
    why: `the code still declares it, and ${anApply(situation)} creates it again, without the data that it held${caution}`,
  };
};

const deployedByPipeline: Rule = ({ isStateless, callers, findings, weakening }) =>
  isStateless && callers.length > 0 && callers.every((kind) => kind === 'pipeline')
    ? forPipelineDeployment(findings, { mayOverride: !weakening })
    : undefined;

const weakened: Rule = (situation) => {
  const { weakening, findings } = situation;
  if (!weakening || findings.every(({ action }) => action !== 'update' && action !== 'replace')) return undefined;
  // A service's default that opens and grants nothing has a risk only because of its resource's type. A revert would
  // not remove the default.
  const isDefault = ({ likelyNoise, exposure, grants, weakens }: Finding): boolean =>
    likelyNoise === true && !exposure && !grants && !weakens;
  if (situation.callers.length === 0 && findings.every(isDefault)) return undefined;
  if (situation.isLiveStricter)
    return undecided(`live is stricter than the code, so a revert has a risk of its own: ${weakening.reason}`);
  return revert(situation, `the live value is not the reviewed one, and it has a risk: ${weakening.reason}`);
};

const overtakenByCode: Rule = (situation) => {
  const overtaken = ofKind(situation, 'overtaken');
  const isAll = situation.changes.every(({ kind, cause }) => kind === 'overtaken' || cause === 'unapplied-code');
  const why = `${listPaths(overtaken)} has moved ahead and cannot go back, and the code has since gone further`;
  if (overtaken.length === 0) return undefined;
  return isAll ? { path: 'apply-code', why } : undecided(`${why}; other values were changed live too`);
};

const sideUnknown: Rule = (situation) => {
  const { isStateless, callers, findings, allFindings } = situation;
  if (callers.length || !findings.some(({ cause }) => cause === 'undetermined')) return undefined;
  if (!isStateless) return undecided('the plan does not say which side moved: something that the code reads may have');
  if (findings.every(({ likelyNoise }) => likelyNoise) && unmutable(allFindings, situation.rules) === undefined) {
    return {
      path: 'noise',
      why: 'several resources of one type have a property that the template does not set and that nobody is seen to write, as with a default of the service',
    };
  }
  return undecided(
    findings.some(({ codeMovedAfter }) => codeMovedAfter)
      ? 'the template has moved on from what is live, but the log does not show whether that was deployed and undone'
      : 'neither the log nor the history says which side moved',
  );
};

const accessChanged: Rule = (situation) =>
  ofKind(situation, 'access').some(({ cause }) => cause !== 'unapplied-code')
    ? revert(situation, 'a rule, a route or a policy was changed outside the code')
    : undefined;

const unrecognisedCaller: Rule = (situation) =>
  situation.callers.includes('unrecognised')
    ? revert(situation, 'the configuration does not know who made the change')
    : undefined;

const knownHarmless: Rule = (situation) => {
  const live = situation.changes.filter(({ cause }) => cause !== 'unapplied-code');
  if (live.length === 0 || !allAre({ ...situation, changes: live }, 'harmless', 'autoscaled', 'secret'))
    return undefined;
  const counts = ofKind(situation, 'autoscaled');
  const secrets = ofKind(situation, 'secret');
  const harmless = unique(live.flatMap(({ what }) => what ?? []));
  const leave = situation.isStateless ? 'leave it out of the template' : 'leave it to that with ignore_changes';
  const reasons = [
    counts.length
      ? `${listPaths(counts)} is a count that an autoscaler moves: if one does here, ${leave}, or it will differ again`
      : '',
    secrets.length
      ? 'a secret was changed, as a rotation does, and putting it back would bring the old secret back'
      : '',
    harmless.length
      ? `the change is ${listSome(harmless)}, which is safe to keep, and ${anApply(situation)} would undo it`
      : '',
  ];
  return keep(situation, reasons.filter(Boolean).join('; '));
};

function notKnown(situation: Situation): Recommendation {
  const { callers, findings, changes } = situation;
  const unknown = changes.filter(({ kind }) => kind === 'unknown');
  const doubt = `no rule knows the live value of ${listPaths(unknown.length ? unknown : changes)} to be harmless`;
  if (situation.isLiveStricter)
    return undecided('live is better protected than the code, and a revert would undo that');
  if (callers.length && !callers.includes('person'))
    return undecided(`automation made the change and may make it again after a revert, but ${doubt}`);
  if (findings.every(({ attribution }) => attribution?.status === 'not-found'))
    return undecided(`the log shows nobody making this change, so the service may have, and ${doubt}`);
  return revert(situation, `the code was reviewed, and ${doubt}`);
}

/** The first rule that has advice decides. */
const RULES: Rule[] = [
  spelling,
  platformTags,
  dataSource,
  oneWayChange,
  unappliedCode,
  exposed,
  deleted,
  deployedByPipeline,
  weakened,
  overtakenByCode,
  sideUnknown,
  accessChanged,
  unrecognisedCaller,
  knownHarmless,
];

/** Advises a path for resources that differ from their code, by what changed and who changed it. */
export function adviseOn(situation: Situation): Recommendation {
  for (const rule of RULES) {
    const advice = rule(situation);
    if (advice) return advice;
  }
  return notKnown(situation);
}
