import { posix } from 'node:path';
import { CLOUD_RULES } from '../../../../clouds/index.js';
import { denialIn } from '../../../../../domain/denial.js';
import type { Plan, ResourceChange } from '../../../../../domain/plan/plan.js';
import type { Diagnostic } from '../../../../../domain/report.js';
import type { Trial } from '../../../../../ports/fix-context.js';
import { readPlan } from '../../plan/read-plan.js';
import { textOfDiagnostic } from './diagnostics.js';
import type { Setting } from './generated.js';
import { addressOf, type Member } from './member.js';
import type { ImportFile } from './render.js';

export interface MemberError {
  diagnostic: Diagnostic;
  located?: Setting;
}

/** A plan that fails is still saved, with the resources that did not. */
function planOf(trial: Trial): Plan | undefined {
  if ('plan' in trial) return trial.plan;
  const json = trial.evidence['plan.json'];
  return json === undefined ? undefined : readPlan(Buffer.from(json), 'The failed plan', true);
}

/** One trial, sorted by the members that its parts concern. Raw. */
export class Outcome {
  /** The errors that name no member, as those of an import often do not. */
  readonly strayErrors: Diagnostic[] = [];
  /** The trial says nothing about the draft: the cloud denied a read, or the plan could not be made. */
  readonly isInconclusive: boolean;
  private readonly errors = new Map<Member, MemberError[]>();
  private readonly changes: Map<string, ResourceChange>;

  constructor(trial: Trial, file: ImportFile, members: Member[]) {
    const failure = 'failure' in trial ? trial.failure : undefined;
    const { diagnostics = [], transient = false } = failure?.details ?? {};
    this.changes = new Map(planOf(trial)?.resources.map((change) => [change.address, change]));

    for (const diagnostic of diagnostics) {
      const [, name, number] = /^(.*):(\d+)$/.exec(diagnostic.location ?? '') ?? [];
      const line = name === posix.basename(file.path) ? file.lines[Number(number) - 1] : undefined;
      const text = textOfDiagnostic(diagnostic);
      const words = new Set(text.split(/[\s"'(),]+/).map((word) => word.replace(/[.:]$/, '')));
      const member =
        members.find((member) => addressOf(member) === diagnostic.address) ??
        line?.member ??
        members.find((member) => words.has(addressOf(member))) ??
        members.find(({ candidate }) => words.has(candidate.id));
      if (member) this.errors.set(member, [...this.errorsOf(member), { diagnostic, located: line?.setting }]);
      else this.strayErrors.push(diagnostic);
    }
    // A provider that cannot sign in, or another resource that cannot be read, is no fault of the draft.
    const isElsewhere = this.strayErrors.some(({ address, location }) => address ?? location);
    const isOwn = failure?.kind === 'plan' && !transient && diagnostics.length > 0 && !isElsewhere;
    this.isInconclusive = failure !== undefined && (!isOwn || denialIn(diagnostics, CLOUD_RULES) !== undefined);
  }

  errorsOf(member: Member): MemberError[] {
    return this.errors.get(member) ?? [];
  }

  changeOf(member: Member): ResourceChange | undefined {
    return this.changes.get(addressOf(member));
  }
}
