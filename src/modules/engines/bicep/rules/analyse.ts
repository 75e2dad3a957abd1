import type { ComparedFinding } from '../../../../domain/findings/finding.js';
import {
  emptyReport,
  unknownReport,
  type CheckError,
  type Diagnostic,
  type NotCompared,
  type Report,
} from '../../../../domain/findings/report.js';
import { isObject } from '../../../../domain/json.js';
import { byText, groupBy, unique } from '../../../../domain/lists.js';
import { exactText } from '../../../../domain/plan/meaning.js';
import type { KeyedHash, Redactor } from '../../../../domain/secrets/redactor.js';
import type { Instant } from '../../../../domain/time.js';
import {
  isEvaluated,
  type ArmMessage,
  type Delta,
  type WhatIf,
  type WhatIfChange,
} from '../../../clouds/azure/what-if.js';
import { Allowlist, type AllowlistRule } from './allowlist.js';
import { isDeclaredApart, unsafeAmong } from './effects.js';
import { equalByMeaning } from './equal.js';
import { toAttribute, WhatIfWriter } from './findings.js';
import { likelyNoiseIn } from './likely-noise.js';
import { whyDeltaNotCompared, whyResourceNotCompared } from './not-compared.js';
import { WhatIfRedactor } from './secrets.js';

export interface WhatIfOptions {
  keyedHash: KeyedHash;
  now: Instant;
  allowlist?: AllowlistRule[];
  /** What the result does not show to be secret, such as the values of secure parameters. */
  secrets?: string[];
}

export interface WhatIfAnalysis {
  report: Report;
  /**
   * The addresses, in lower case, of the resources that were really compared. `report.notCompared` has the properties
   * of them that were not.
   */
  evaluated: string[];
  ignoresCase: true;
  /** By address: a keyed hash of each thing that an approval of the finding covers. */
  marks: Record<string, string[]>;
  redactor: WhatIfRedactor;
  /** By a finding's address, with only the deltas that are drift. Raw. */
  changes: Map<string, WhatIfChange>;
  /** The finding with nothing hidden, for matching against the audit log. It is never kept or shown. */
  inClear: (finding: ComparedFinding) => ComparedFinding;
  /** Turns a resource id into a finding's address, in which any secret is hidden. */
  shown: (id: string) => string;
}

const SHORT_CIRCUITED = 'NestedDeploymentShortCircuited';
const MOST_DIAGNOSTICS = 20;
const POTENTIAL = 'what-if lists it only as a potential change';

function toDiagnostic({ code, message, target }: ArmMessage, redactor: Redactor): Diagnostic {
  return { summary: redactor.text(code), detail: redactor.text(message), address: target && redactor.text(target) };
}

function findFailure({ status, errors, changes }: WhatIf, redactor: Redactor): CheckError | undefined {
  const [first] = errors;
  if (first || (status !== undefined && status.toLowerCase() !== 'succeeded')) {
    const how = first?.code ? `failed with ${first.code}` : first ? 'failed' : `has the status ${status ?? ''}`;
    const cut =
      errors.length > MOST_DIAGNOSTICS ? ` These are ${MOST_DIAGNOSTICS} of its ${errors.length} errors.` : '';
    return {
      kind: 'plan',
      message: redactor.text(`The what-if ${how}, so it says nothing about drift.${cut}`),
      diagnostics: errors.slice(0, MOST_DIAGNOSTICS).map((message) => toDiagnostic(message, redactor)),
    };
  }
  return changes
    ? undefined
    : { kind: 'plan', message: 'The what-if has no list of changes, so it says nothing about drift.' };
}

/** A template may declare one resource in several modules, and what-if then lists it once for each. */
function mergeRepeated(changes: WhatIfChange[]): WhatIfChange[] {
  return [...groupBy(changes, ({ id }) => id.toLowerCase()).values()].flatMap((same) => {
    const deltas = new Map(same.flatMap((change) => change.deltas).map((delta) => [exactText({ ...delta }), delta]));
    const leading = same.find(({ kind, deltas: own }) => kind !== 'Modify' || own.length === 0) ?? same[0];
    return leading ? [{ ...leading, deltas: [...deltas.values()] }] : [];
  });
}

function decideVerdict(
  { findings, coverage }: Report,
  result: WhatIf,
  redactor: Redactor,
): Pick<Report, 'verdict' | 'error'> {
  if (findings.length) return { verdict: 'drift', error: null };
  const errors = result.diagnostics.filter(({ level }) => level.toLowerCase() === 'error');
  if (coverage.evaluated > 0 && errors.length === 0) return { verdict: 'clean', error: null };
  const why = errors.length ? 'reported an error' : 'evaluated no resource';
  const message = `The what-if ${why}, so it cannot show that nothing has drifted.`;
  const diagnostics = errors.slice(0, MOST_DIAGNOSTICS).map((error) => toDiagnostic(error, redactor));
  return { verdict: 'unknown', error: { kind: 'incomplete', message, diagnostics } };
}

function collectWarnings({ diagnostics }: WhatIf, redactor: Redactor): string[] {
  const others = diagnostics.filter(({ code, level }) => code !== SHORT_CIRCUITED && level.toLowerCase() !== 'info');
  return [...groupBy(others, ({ code }) => code)].map(([code, [first, ...rest]]) => {
    const where = `${first?.target ? ` for ${first.target}` : ''}${rest.length ? ` and ${rest.length} more` : ''}`;
    return redactor.text(`ARM reported ${code}${where}: ${first?.message ?? ''}`);
  });
}

export function analyseWhatIf(
  result: WhatIf,
  { keyedHash, now, allowlist: rules, secrets = [] }: WhatIfOptions,
): WhatIfAnalysis {
  const redactor = new WhatIfRedactor(result, secrets);
  const changes = new Map<string, WhatIfChange>();
  const inClear = (finding: ComparedFinding): ComparedFinding => {
    const change = changes.get(finding.address);
    if (!change) return finding;
    const values = isObject(change.before) ? change.before : undefined;
    // The causes stay the finding's: they may rest on the last clean check, which the what-if does not show.
    const attributes = change.deltas
      .map(toAttribute)
      .map((raw, index) => ({ ...raw, cause: finding.attributes[index]?.cause ?? raw.cause }));
    return { ...finding, identity: { id: change.id }, values, attributes };
  };
  const writer = new WhatIfWriter(redactor, keyedHash, secrets);
  const shown = (id: string): string => writer.address(id);
  const failure = findFailure(result, redactor);
  if (failure)
    return {
      report: unknownReport(failure),
      evaluated: [],
      ignoresCase: true,
      marks: {},
      redactor,
      changes,
      inClear,
      shown,
    };

  const all = result.changes ?? [];
  const evaluated = all.filter(isEvaluated);
  const allowlist = new Allowlist(rules ?? [], now);
  const report = emptyReport('clean');
  const notCompared: NotCompared[] = [];
  const entry = ({ id, type }: WhatIfChange, path: string, reason: string): NotCompared => ({
    address: writer.address(id),
    type,
    path: redactor.key(path),
    reason,
  });
  const declared = new Set(evaluated.filter(({ kind }) => kind !== 'Delete').map(({ id }) => id.toLowerCase()));
  const driftIn = (change: WhatIfChange): Delta[] => {
    const equal = equalByMeaning(change.deltas);
    for (const [{ path }, reason] of equal) report.suppressed.push(entry(change, path, reason));
    const deltas = change.deltas.filter((delta) => !equal.has(delta));
    const isDismissed = (delta: Delta): boolean =>
      allowlist.matches(change.type, delta) || whyDeltaNotCompared(change, delta) !== undefined;
    const judged = deltas.filter((delta) => !isDeclaredApart(change, delta, declared));
    const unsafe = unsafeAmong(change, judged, judged.filter(isDismissed));
    return deltas.filter((delta) => {
      const rule = allowlist.ruleFor(change.type, delta, unsafe.has(delta));
      const why = rule || unsafe.has(delta) ? undefined : whyDeltaNotCompared(change, delta);
      if (rule) report.suppressed.push(entry(change, delta.path, rule.reason));
      if (why) notCompared.push(entry(change, delta.path, why));
      return !rule && !why;
    });
  };

  const marks: Record<string, string[]> = {};
  const differing = evaluated.filter(({ kind }) => kind !== 'NoChange').sort(byText(({ id }) => id.toLowerCase()));
  const unexplained = new Set(differing.filter(({ deltas }) => deltas.length === 0).map(({ id }) => id));
  for (const change of mergeRepeated(differing)) {
    const deltas = change.kind === 'Modify' ? driftIn(change) : [];
    if (change.kind === 'Modify' && deltas.length === 0 && !unexplained.has(change.id)) continue;
    const { finding, marks: own } = writer.finding(change, deltas);
    report.findings.push(finding);
    marks[finding.address] = own;
    changes.set(finding.address, { ...change, deltas });
  }
  for (const change of all) {
    const why = whyResourceNotCompared(change);
    if (why) notCompared.push(entry(change, '', redactor.text(why)));
  }
  for (const change of result.potentialChanges) notCompared.push(entry(change, '', `${POTENTIAL} (${change.kind})`));

  report.coverage = {
    evaluated: evaluated.length,
    ignored: all.filter(({ kind }) => kind === 'Ignore').length,
    shortCircuited: result.diagnostics
      .filter(({ code }) => code === SHORT_CIRCUITED)
      .map(({ target }) => redactor.text(target?.split(/\/deployments\//i).at(-1) ?? '(not named)')),
    // The gaps that a what-if declares are reported, and do not stop it from being clean.
    complete: evaluated.length > 0,
  };
  const counts = [...groupBy(all, ({ kind }) => kind)].map(([kind, own]) => [kind, own.length] as const);
  return {
    report: {
      ...report,
      ...decideVerdict(report, result, redactor),
      warnings: collectWarnings(result, redactor),
      noiseRules: rules && allowlist.notesOn(evaluated),
      changeTypes: Object.fromEntries(counts),
      notCompared,
      likelyNoise: likelyNoiseIn(report.findings),
    },
    evaluated: unique(evaluated.map(({ id }) => writer.address(id).toLowerCase())),
    ignoresCase: true,
    marks,
    redactor,
    changes,
    inClear,
    shown,
  };
}
