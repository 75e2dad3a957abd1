import { dirname } from 'node:path';
import { findingKey, type Finding } from '../../../../../domain/findings/finding.js';
import {
  refusedDraft,
  sharersOfRoot,
  type Draft,
  type FileEdits,
  type Obstacle,
} from '../../../../../domain/fixes/draft.js';
import { unique } from '../../../../../domain/lists.js';
import { Redactor } from '../../../../../domain/secrets/redactor.js';
import { listSome, shellQuote } from '../../../../../domain/text.js';
import { blockKey } from '../../code/items.js';
import { settingAt } from '../../code/references.js';
import type { FixContext } from '../context.js';
import { Timeline } from './code.js';
import { restoreLocks, savedEdits, tidy } from './finish.js';
import { restoreOrphan } from './orphan.js';
import { ReferenceRestorer } from './reference-restorer.js';
import { Restorer, Unrestorable } from './restorer.js';
import { fileWithSecret } from './secrets.js';

interface Orphan {
  finding: Finding;
  /** As the plan has it, not redacted. */
  address: string;
  commit: string;
  file: string;
}

function obstacleAt({ redactor }: FixContext, { finding, commit, file }: Orphan, why: string): Obstacle {
  const hint = `To see what ${commit.slice(0, 10)} dropped: git show ${shellQuote(`${commit}^:${file}`)}`;
  return { address: findingKey(finding), file, why: redactor.text(`${why} ${hint}`) };
}

function withoutOrigin({ environment, redactor }: FixContext, finding: Finding): Obstacle {
  const why = finding.origin && 'note' in finding.origin ? `: ${finding.origin.note}` : '';
  const search = `git log --all -p -G ${shellQuote(finding.type)} -- ${shellQuote(environment.directory)}`;
  const hint = `Look for it with ${search}, and read it with git show COMMIT^:FILE`;
  return {
    address: findingKey(finding),
    why: redactor.text(`The commit that dropped it was not found${why}. ${hint}`),
  };
}

/** A block with instances, or a module, may bring back more than the orphans, or fewer. */
async function obstaclesInPlan(context: FixContext, orphans: Orphan[], files: FileEdits): Promise<Obstacle[]> {
  const trial = await context.trials.plan(files);
  // The proof reports a plan that fails, with its cause.
  if ('failure' in trial) return [];
  const planned = new Map(trial.plan.resources.map(({ address, action }) => [address, action]));
  const known = new Set(
    context.plan.resources.filter(({ action }) => action === 'create').map(({ address }) => address),
  );
  const made = [...planned].flatMap(([address, action]) => (action === 'create' && !known.has(address) ? address : []));
  const names = new Redactor(trial.secrets).text(listSome(made));
  const revives = `Its old code also declares ${names}, which the state does not have, and an apply would make.`;
  return [
    ...orphans.slice(0, made.length ? 1 : 0).map((orphan) => obstacleAt(context, orphan, revives)),
    ...orphans
      .filter(({ address }) => planned.get(address) === 'delete')
      .map((orphan) => obstacleAt(context, orphan, 'Undoing that commit does not bring it back into the code.')),
  ];
}

function notesOn(context: FixContext, orphans: Orphan[], files: FileEdits): string[] {
  const { environment, siblings } = context;
  const commits = unique(orphans.map(({ commit }) => commit.slice(0, 10)));
  const editsModule = [...files.keys()].some(
    (file) => context.files.includes(file) && dirname(file) !== environment.directory,
  );
  const others = editsModule ? siblings.map(({ name }) => name) : sharersOfRoot(context);
  return [
    `The code is as it was before ${listSome(commits)}.`,
    ...(others.length
      ? [`${listSome(others)} may use this code too, and would then make what is restored. That was not planned.`]
      : []),
  ];
}

/** Restores the code of the case's orphans from git, with what it needs and nothing else. */
export async function draftAdopt(context: FixContext): Promise<Draft> {
  const { environment, findings, index, plan, root, redactor } = context;
  const deleted = findings.filter(({ action }) => action === 'delete');
  if (deleted.length === 0) {
    const why = 'The plan does not delete it, so there is nothing to restore.';
    return refusedDraft(findings.map((finding) => ({ address: findingKey(finding), why })));
  }
  const orphans = deleted.flatMap((finding): Orphan[] => {
    const { origin } = finding;
    const { address } = index.changes.get(findingKey(finding)) ?? finding;
    return origin && 'commit' in origin ? [{ finding, address, commit: origin.commit, file: origin.file }] : [];
  });
  const lost = deleted.filter((finding) => !orphans.some((orphan) => orphan.finding === finding));
  const obstacles = lost.map((finding) => withoutOrigin(context, finding));

  const timeline = new Timeline(context);
  const scope = { folder: environment.directory, prefix: '' };
  const wanted = plan.resources.filter(({ after }) => after !== null).map(({ address }) => address);
  const work = orphans.map((orphan) => ({ orphan, restorer: new Restorer(timeline, orphan.commit) }));
  const outputs = findings.filter(({ address }) => index.outputs.get(address)?.action === 'delete');
  // Every orphan is back before any reference is followed, since they refer to each other.
  const stages = [
    (restorer: Restorer, { address }: Orphan) => restoreOrphan(restorer, scope, address, wanted),
    async (restorer: Restorer) => {
      for (const { address } of outputs)
        await restorer.restore(settingAt(scope, blockKey('output', address.slice('output.'.length))));
      await new ReferenceRestorer(restorer, plan).restoreAll();
    },
  ];
  for (const stage of stages) {
    for (const { orphan, restorer } of work) {
      await stage(restorer, orphan).catch((error: unknown) => {
        if (!(error instanceof Unrestorable)) throw error;
        obstacles.push(obstacleAt(context, orphan, error.message));
      });
    }
    if (obstacles.length) return refusedDraft(obstacles);
  }

  const byCommit = [...new Map(work.map(({ orphan, restorer }) => [orphan.commit, restorer])).values()];
  for (const restorer of byCommit) await restoreLocks(restorer, environment.directory);
  await tidy(timeline, byCommit);
  const fileWithRestoredSecret = await fileWithSecret(
    timeline,
    root.modules.flatMap(({ folder }) => folder ?? []),
    redactor,
  );
  if (fileWithRestoredSecret) {
    const why = `What would come back to ${fileWithRestoredSecret} holds a secret, which no patch may show.`;
    const orphan = orphans.find(({ file }) => file === fileWithRestoredSecret) ?? orphans[0];
    return refusedDraft(orphan ? [obstacleAt(context, { ...orphan, file: fileWithRestoredSecret }, why)] : []);
  }
  const files = await savedEdits(timeline, byCommit);
  const isInDoubt = work.some(({ restorer }) => restorer.needsPlan);
  const found = isInDoubt ? await obstaclesInPlan(context, orphans, files) : [];
  return found.length ? refusedDraft(found) : { files, obstacles: [], notes: notesOn(context, orphans, files) };
}
