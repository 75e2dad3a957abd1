// Writes the patch that makes the template say what is live. It runs no what-if: it works the code out before and after
// each edit, here and in every other deployment of the same files, and takes the first edit that changes nothing else.
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import type { CodePlace, Finding } from '../../../../../domain/findings/finding.js';
import { refusedDraft, type Draft, type Obstacle, type Sharing } from '../../../../../domain/fixes/draft.js';
import type { Json } from '../../../../../domain/json.js';
import { unique } from '../../../../../domain/lists.js';
import { exactText } from '../../../../../domain/plan/meaning.js';
import { SENSITIVE } from '../../../../../domain/secrets/masks.js';
import { listSome } from '../../../../../domain/text.js';
import { readSavedText } from '../../../../../infra/files/read.js';
import type { FixRequest } from '../../../../../ports/fix-context.js';
import { isExpression, type WhatIfChange } from '../../../../clouds/azure/what-if.js';
import { analyseComparison, isWhatIfComparison } from '../../rules/comparison.js';
import { keysIn, mayBe, placeOfDeclaration, placeOfValue } from '../../source/locate.js';
import { decoratorOf, lineAt } from '../../source/parse.js';
import { jsonOf, valueAt, type Bar, type Declared, type Value } from '../../source/values.js';
import { bicepLiteral } from '../declaration.js';
import { Edits } from './edits.js';
import type { Edit } from './levers.js';
import { goalsOf, isOnTheWay, isSame, withGoal, type Goal } from './goals.js';
import { readRepository, type Code, type Deployment, type Evaluation, type Repository } from './repository.js';
import { constantOf } from './writing.js';

/** Each is a new evaluation of the template. */
const MOST_EDITS_TRIED = 150;

const BARS: Record<Bar, string> = {
  secure: 'It comes from a secure parameter, so change it where that secret is kept',
  variable: 'It comes from an environment variable, so change it in the pipeline',
  configuration: "The value is in driftwarden's configuration: change it there, and in the pipeline",
};

/** A limit is somebody's decision, so it is neither moved nor bypassed. */
function brokenLimit({ trail }: Value, json: Json): { why: string; place?: CodePlace } | undefined {
  const size = typeof json === 'string' || Array.isArray(json) ? json.length : json;
  const unit = typeof json === 'number' ? 'Value' : 'Length';
  for (const { node, rest, scope } of trail) {
    if (node.kind !== 'statement' || rest.length || typeof size !== 'number') continue;
    for (const [name, sign] of [
      [`min${unit}`, -1],
      [`max${unit}`, 1],
    ] as const) {
      const [argument] = decoratorOf(node, name)?.args ?? [];
      const { source } = scope.instance;
      if (!argument || Math.sign(size - Number(constantOf(argument))) !== sign) continue;
      const place = source.path ? { file: source.path, line: lineAt(source, argument.start) } : undefined;
      return { why: `The @${name} of the parameter ${node.name} does not allow that value`, place };
    }
  }
  return undefined;
}

class Update {
  readonly obstacles: Obstacle[] = [];
  readonly notes: string[] = [];
  readonly sharers = new Set<Deployment>();
  readonly sharingKeys = new Set<string>();
  code: Code;
  private readonly goals: Goal[];

  constructor(
    private readonly request: FixRequest,
    /** By a finding's address, with only the deltas that are drift. */
    private readonly drifted: Map<string, WhatIfChange>,
    private readonly repository: Repository,
    private readonly forAll: boolean,
  ) {
    this.code = repository.code;
    this.goals = request.findings.flatMap((finding) => this.goalsOf(finding));
  }

  async run(): Promise<void> {
    for (const goal of this.goals) {
      const declared = this.original.locator.resources.get(goal.key);
      const refusal = declared && this.whyBarred(goal, declared);
      const why = refusal?.why ?? (this.isReached(goal, this.code) ? undefined : await this.reach(goal));
      if (why && declared) this.obstacles.push(this.obstacleFor(goal, declared, why, refusal?.place));
    }
  }

  private get original(): Evaluation {
    return this.repository.code.evaluate(this.repository.own);
  }

  private goalsOf(finding: Finding): Goal[] {
    const { address, member, action, attributes } = finding;
    const change = this.drifted.get(address);
    const key = change && this.original.locator.keyOf(change.id, change.after);
    if (!member && key && (action === 'create' || attributes.length)) return goalsOf(finding, change, key);
    const { file, line } = this.original.locator.declarationOf(change?.id ?? address, change?.after) ?? {};
    const why =
      member || !change
        ? 'the template does not declare it. The path import gives its declaration'
        : key
          ? 'the what-if does not say what differs'
          : 'the code alone does not tell which declaration is that of this resource';
    const edits = key || member ? [] : attributes;
    const own = edits.map(({ path, live }) => ({
      address,
      why: `give ${path} its live value; ${why}`,
      wanted: bicepLiteral(live),
    }));
    this.obstacles.push(...(own.length ? own : [{ address, why, file, line }]));
    return [];
  }

  private valueOf({ steps }: Goal, { body }: Declared): Value {
    return valueAt(body, keysIn(jsonOf(body), steps));
  }

  private whyBarred(goal: Goal, declared: Declared): { why: string; place?: CodePlace } | undefined {
    const { attribute, json, planned, steps } = goal;
    if (steps.length === 0) return undefined;
    const value = this.valueOf(goal, declared);
    const shown = exactText([attribute?.live ?? null, this.request.redactor.value(json)]);
    // A secure parameter that is not set now may have been set when the live value was deployed.
    const bar = value.trail.some((hop) => hop.value.bar === 'secure') ? 'secure' : value.bar;
    if (bar) return { why: BARS[bar] };
    if (goal.action !== 'remove' && shown.includes(SENSITIVE))
      return { why: 'It may be a secret, and no secret is written into code' };
    if (attribute?.delta === 'NoEffect') return { why: 'ARM says that deploying it has no effect' };
    const isMisread =
      value.kind === 'scalar' &&
      planned !== undefined &&
      !isExpression(planned) &&
      !mayBe(value.value, planned) &&
      !isSame(value.value, planned);
    if (isMisread || this.isReached(goal, this.repository.code))
      return {
        why: 'The what-if has another value there than the code seems to give',
        place: placeOfDeclaration(declared),
      };
    return goal.action === 'set' ? brokenLimit(value, json) : undefined;
  }

  private obstacleFor(goal: Goal, declared: Declared, why: string, at?: CodePlace): Obstacle {
    const {
      finding: { address },
      attribute,
      steps,
    } = goal;
    const { file, line, parameter } =
      at ?? (steps.length ? placeOfValue(this.valueOf(goal, declared), declared) : placeOfDeclaration(declared)) ?? {};
    if (!attribute) return { address, file, line, why: `it does not exist, so take its declaration out. ${why}` };
    const { path, live } = attribute;
    const through = parameter ? `, which comes from the parameter ${parameter}` : '';
    if (live === null) return { address, file, line, why: `take ${path} out of the template${through}. ${why}` };
    const wanted = why === BARS.secure ? undefined : bicepLiteral(live);
    return { address, file, line, why: `give ${path} its live value${through}. ${why}`, wanted };
  }

  private isReached(goal: Goal, code: Code): boolean {
    const resource = code.evaluate(this.repository.own).resource(goal.key);
    return goal.steps.length
      ? resource !== undefined && isSame(resource, withGoal(resource, goal))
      : resource === undefined;
  }

  /** The edits that reach the goal, whatever else they do. */
  private async *reaching(goal: Goal, forAll: boolean): AsyncGenerator<{ edit: Edit; code: Code }, undefined> {
    const { own } = this.repository;
    const declared = this.code.evaluate(own).locator.resources.get(goal.key);
    if (!declared) return;
    let tried = 0;
    for (const edit of new Edits(declared, goal, this.code.sources.get(own.entry.parameterFile ?? ''), forAll).all()) {
      if (++tried > MOST_EDITS_TRIED) return;
      // A large template takes a while, and the worker has heartbeats to send.
      await setImmediate();
      const isSafe = edit.splices.every(({ text }) => this.request.redactor.text(text) === text);
      const code = isSafe ? this.code.with(edit.splices) : undefined;
      if (code && this.isReached(goal, code)) yield { edit, code };
    }
  }

  /** This environment's resources that the code changes other than towards the goals. */
  private straysIn(code: Code): string[] {
    const before = this.code.evaluate(this.repository.own);
    const after = code.evaluate(this.repository.own);
    return before.changedIn(after).filter((key) => {
      const was = before.resource(key);
      const toBe = this.goals.filter((goal) => goal.key === key).reduce(withGoal, was);
      return !isOnTheWay(was, after.resource(key), toBe);
    });
  }

  private changes(code: Code, other: Deployment): boolean {
    return (
      code.edited.some((file) => other.files.has(file)) &&
      this.code.evaluate(other).changedIn(code.evaluate(other)).length > 0
    );
  }

  /** Takes the first edit that changes nothing else. If there is none, it says why. */
  private async reach(goal: Goal): Promise<string | undefined> {
    const { others } = this.repository;
    const { value: simplest } = await this.reaching(goal, true).next();
    const sharers = simplest ? others.filter((other) => this.changes(simplest.code, other)) : [];
    for (const sharer of sharers) this.sharers.add(sharer);
    for (const key of simplest ? this.straysIn(simplest.code) : []) this.sharingKeys.add(key);

    for await (const { edit, code } of this.reaching(goal, this.forAll)) {
      if (this.straysIn(code).length || (!this.forAll && others.some((other) => this.changes(code, other)))) continue;
      this.code = code;
      if (edit.added)
        this.notes.push(
          `The parameter ${edit.added} is new.${this.forAll ? '' : ' Where it is not set, nothing changes.'}`,
        );
      this.notes.push(...(edit.notes ?? []));
      return undefined;
    }
    if (sharers.length && !this.forAll) {
      const hint = this.repository.own.entry.parameterFile ? '' : ', and this environment has no parameter file';
      return `Every edit that would do so also changes ${listSome(sharers.map(({ name }) => name))}${hint}`;
    }
    if (simplest) return 'Every edit that would do so also changes other values of this environment';
    return goal.steps.length
      ? 'It is worked out in a way that no edit was found for'
      : 'Other code uses it, and has to change too';
  }
}

function sharingOf(
  update: Update,
  addressesOf: (keys: Set<string>) => string[],
  isForAll: boolean,
): Sharing | undefined {
  const names = (isWatched: boolean): string[] =>
    [...update.sharers].filter((sharer) => sharer.isWatched === isWatched).map(({ name }) => name);
  if (update.sharers.size + update.sharingKeys.size === 0) return undefined;
  return { environments: names(true), unwatched: names(false), instances: addressesOf(update.sharingKeys), isForAll };
}

export async function draftUpdate(request: FixRequest, forAll = false): Promise<Draft> {
  const { comparison, top, findings, redactor } = request;
  if (!isWhatIfComparison(comparison)) throw new Error('The comparison is not a what-if.');
  const repository = await readRepository(request);
  const analysis = analyseComparison(comparison, String);
  // An address that hides a secret ends in a keyed hash, so the changes are filed under the request's own addresses.
  const changes = new Map([...analysis.changes.values()].map((change) => [request.index.shown(change.id), change]));
  const update = new Update(request, changes, repository, forAll);
  await update.run();

  const { locator } = repository.code.evaluate(repository.own);
  const addressesOf = (keys: Set<string>): string[] =>
    (comparison.whatIf.changes ?? [])
      .filter(({ id, kind, after }) => keys.size > 0 && kind !== 'Ignore' && keys.has(locator.keyOf(id, after) ?? ''))
      .map(({ id }) => request.index.shown(id))
      .filter((address) => !findings.some((finding) => finding.address === address));
  const sharing = sharingOf(update, addressesOf, forAll);
  if (update.obstacles.length) {
    const distinct = new Map(update.obstacles.map((obstacle) => [JSON.stringify(obstacle), obstacle]));
    return { ...refusedDraft([...distinct.values()]), sharing };
  }

  const files: Draft['files'] = new Map();
  for (const [path, source] of update.code.sources) {
    if (source !== repository.code.sources.get(path))
      files.set(path, (await readSavedText(join(top, path))).asSaved(source.text));
  }
  return { files, obstacles: [], notes: unique(update.notes).map((note) => redactor.text(note)), sharing };
}
