import { field } from '../../../../../domain/json.js';
import { unique } from '../../../../../domain/lists.js';
import { withoutInstanceKeys } from '../../../../../domain/plan/addresses.js';
import { exactText } from '../../../../../domain/plan/meaning.js';
import type { ResourceChange } from '../../../../../domain/plan/plan.js';
import { masksAt } from '../../../../../domain/secrets/masks.js';
import type { Redactor } from '../../../../../domain/secrets/redactor.js';
import { listSome } from '../../../../../domain/text.js';
import { textAt, type Place } from '../../../../../infra/hcl/syntax.js';
import type { Deployment } from '../../code/model/deployments.js';
import type { Declared } from '../../code/model/evaluated-root.js';
import { modelAddress } from '../../code/model/planned.js';
import { DOCUMENT_FILE } from '../../code/model/repository-code.js';
import { memberOf, originsOf, scalarOf, type Value } from '../../code/model/value.js';
import { keysIn, type Change } from './changes.js';
import type { EditedCode } from './edited-code.js';
import type { Goal } from './goals.js';
import { listOwnValues, type SharedEdit } from './own-value/index.js';
import { readBack } from './provider-conventions.js';
import { closesCycle, repointing, withReferences } from './references.js';
import { removing, reordering, undeclaring } from './removals.js';
import { inserting, isOwn, setting, type Rewrite, type Rewrites } from './rewrites.js';
import { referenceTo } from './side-effects.js';
import { pinningTask, taskFor, type Task } from './tasks.js';

/** Why an edit is not made. The text is not redacted. */
export interface Refusal {
  why: string;
  at?: Place;
  /** How many other things the refused edit would change. */
  reach?: number;
  /** Set if the edit gives the live value, and is refused only for what else it changes. */
  shared?: SharedEdit & Sharers;
  sharers?: Sharers;
}

/** Who else has the value that a goal changes. */
export interface Sharers {
  /** The addresses in this environment. */
  instances: string[];
  /** The deployments that change too if the value is changed for all. */
  others: Deployment[];
}

export interface Edit {
  next: EditedCode;
  at: Place;
  narrows: boolean;
  /** The variables and locals that were added to keep the change apart. Undefined for a plain edit. */
  declared?: string[];
  note?: string;
  sharers: Sharers;
}

/** Each rewrite that is tried costs an evaluation of the root, and the later ones are less and less likely to fit. */
const MOST_REWRITES = 24;

const MOST_FOREIGN = 3;

const MOST_OWN_VALUES = 80;

const SECRET = 'The value is secret, so it is not put into a patch.';

function rewritesFor(task: Task, { path }: Change): Rewrites | Rewrite[] {
  switch (task.kind) {
    case 'set':
      return setting(
        task.value,
        task,
        path.some(({ kind }) => kind === 'document'),
      );
    case 'insert':
      return inserting(task.value, task.live, task.after);
    case 'remove':
      return removing(task.value, task.member);
    case 'reorder':
      return reordering(task.value, task.live);
    default:
      return [];
  }
}

function placeOf(value: Value): Place | undefined {
  const [written] = [...originsOf(value, 'written'), ...originsOf(value, 'assigned')];
  return value.computed?.at ?? written?.at ?? originsOf(value, 'body')[0]?.block;
}

/** The place to show to a person. For a module from outside the repository, that is the module's call. */
function editablePlace(place: Place | undefined, { block, module }: Pick<Declared, 'block' | 'module'>): Place {
  if (place?.source.isEditable) return place;
  return block.source.isEditable || !module.call ? block : editablePlace(undefined, module.call);
}

function isSecret({ change, masks }: Goal, redactor: Redactor): boolean {
  if (!change) return false;
  const keys = keysIn(change.path);
  const pair = change.path.findLast((step) => step.kind === 'member')?.pair;
  const isHidden = (json: Change['live']): boolean =>
    json !== undefined && exactText(redactor.value(json, masksAt(masks, keys), keys.at(-1))) !== exactText(json);
  const label = pair?.live === undefined ? undefined : redactor.value(pair.live);
  const isNamedSecret =
    label !== undefined && exactText(label) !== exactText(pair?.live) && /^value$/i.test(keys.at(-1) ?? '');
  return (
    isHidden(change.live) || isHidden(change.code) || isNamedSecret || keys.some((key) => redactor.key(key) !== key)
  );
}

/** The plan has a value that the code does not show, so the code is not where it comes from. */
function isSetElsewhere({ kind, value, name }: Task, { code }: Change): boolean {
  const scalar = scalarOf(value);
  if (kind !== 'set' || scalar === undefined || code === undefined || typeof code === 'object') return false;
  return !/^\s*[[{]/.test(String(code)) && readBack(name, scalar).toLowerCase() !== readBack(name, code).toLowerCase();
}

/** `edits` give the live value, in the order of the search. A change for all takes the first that spares the instances. */
function sharersAmong(edits: Sharers[], goal: Goal): Sharers {
  return {
    instances: edits[0]?.instances.filter((address) => address !== goal.address) ?? [],
    others: edits.find(({ instances }) => instances.length === 0)?.others ?? [],
  };
}

export class EditSearch {
  private readonly byAddress: Map<string, Goal>;
  private readonly deleted: Set<string>;

  constructor(
    private readonly goals: Goal[],
    private readonly redactor: Redactor,
    /** Lets an edit change other deployments. */
    private readonly isForAll: boolean,
  ) {
    this.byAddress = new Map(goals.map((goal) => [goal.address, goal]));
    this.deleted = new Set(goals.flatMap(({ address, change }) => (change ? [] : [address])));
  }

  isMet({ address, change }: Goal, { evaluated }: EditedCode): boolean {
    const declared = evaluated.declared.get(address);
    return change ? declared !== undefined && taskFor(change, declared.body).kind === 'done' : declared === undefined;
  }

  /** What rules a goal out before any edit is tried. */
  refuseEarly(goal: Goal, start: EditedCode): Refusal | undefined {
    const { address, change } = goal;
    const declared = start.evaluated.declared.get(address);
    if (!declared) {
      const call = [...start.evaluated.declared].find(([prefix]) => address.startsWith(`${prefix}.`))?.[1];
      if (call) return { why: 'The code of its module is not at hand.', at: editablePlace(undefined, call) };
      const [type = '', name = ''] = withoutInstanceKeys(address).split('.').slice(-2);
      return {
        why: 'Its block is in JSON syntax, or in HCL that cannot be parsed.',
        at: start.findUnreadBlock(type, name),
      };
    }
    if (!change) return undefined;
    const task = taskFor(change, declared.body);
    const at = this.placeFor(task, change, declared);
    if (isSecret(goal, this.redactor)) return { why: SECRET, at };
    if (task.kind === 'done' || isSetElsewhere(task, change))
      return {
        why:
          task.value.computed?.why ??
          'The plan has a value that the code does not show: the provider or an input from outside the repository sets it.',
        at,
      };
    return undefined;
  }

  /** Goals that want the same value in the same place, as those of a default tag do, are met by one edit. */
  countEdits(goals: Goal[], { evaluated }: EditedCode): number {
    const edits = goals.flatMap(({ address, change }) => {
      const declared = evaluated.declared.get(address);
      if (!declared) return [];
      const { source, start } = change
        ? this.placeFor(taskFor(change, declared.body), change, declared)
        : declared.block;
      return `${source.path} ${start} ${exactText(change?.live)}`;
    });
    return unique(edits).length;
  }

  /** With `mayDeclare`, a value that others share gets a variable if no plain edit will do. */
  async attempt(goal: Goal, edited: EditedCode, mayDeclare: boolean): Promise<Edit | Refusal> {
    const { address, change } = goal;
    const declared = edited.evaluated.declared.get(address);
    if (!declared) return { why: 'Another edit of this case takes it out of the code.' };
    const task = change && (goal.pins ? pinningTask(change, declared.body) : taskFor(change, declared.body));
    let refusal: Refusal | undefined;
    let ofDefault: Edit | undefined;
    const shared: (SharedEdit & Sharers)[] = [];
    const rewrites = this.ranked(task ? rewritesFor(task, change) : undeclaring(declared), edited, task !== undefined);
    const repointed = task?.kind === 'set' ? repointing(task.value, task.live) : [];
    const ids = goal.findIds?.() ?? [];
    const referring = [...rewrites, ...repointed].flatMap(
      (plain) => withReferences(plain, ids, declared, edited.evaluated) ?? [],
    );
    for (const rewrite of [...referring, ...rewrites]) {
      const outcome = await this.judge(rewrite, goal, declared, edited);
      if (outcome && 'next' in outcome) {
        const edit = { ...outcome, sharers: sharersAmong([...shared, outcome.sharers], goal) };
        // The default of a shared root is also the next environment's, even if all the others override it today.
        if (this.isForAll || edited.twins.length === 0 || !edited.isInVariable(outcome.at)) return edit;
        ofDefault ??= edit;
        continue;
      }
      if (outcome?.shared) shared.push(outcome.shared);
      // The narrowest edit is the one that a person would start from.
      if (outcome && (outcome.reach ?? Infinity) < (refusal?.reach ?? Infinity)) refusal = outcome;
      refusal ??= outcome;
    }
    if (ofDefault) return ofDefault;
    const own = mayDeclare && shared.length ? await this.keepApart(shared, goal, declared, edited) : undefined;
    if (own && 'next' in own) return own;
    refusal &&= { ...refusal, sharers: own };
    if (!task) {
      const at = editablePlace(declared.block.attributes.get('count'), declared);
      const follower = address.replace(/\[(\d+)\]$/, (_, index: string) => `[${Number(index) + 1}]`);
      const stays = edited.evaluated.declared.has(follower) && !this.deleted.has(follower);
      if (stays) return { why: 'Later instances of its count would move up, and be changed or replaced.', at };
      return refusal ?? { why: 'Its count or for_each is computed.', at };
    }
    const { computed } = task.value;
    if (computed?.why) return { why: computed.why, at: computed.at };
    const why = computed
      ? 'The value is computed, not written out.'
      : 'No edit of the expression gives the live value.';
    return refusal ?? { why, at: this.placeFor(task, change, declared) };
  }

  /**
   * A module may pass one input on to a second resource unless that has its own, as a queue's timeout to its dead-letter
   * queue. This first gives each of the `heirs` the value that it has today, and then makes the edit.
   */
  async attemptAfterPinning(goal: Goal, heirs: ResourceChange[], edited: EditedCode): Promise<Edit | undefined> {
    const { change } = goal;
    if (change?.path.length !== 1) return undefined;
    const [name = ''] = keysIn(change.path);
    const pins = heirs.map(({ address, before }): Goal => {
      const pin = { path: change.path, live: field(before, name) ?? null };
      return {
        finding: goal.finding,
        address: modelAddress(address),
        live: before,
        masks: goal.masks,
        change: pin,
        pins: true,
      };
    });
    if (pins.some((pin) => isSecret(pin, this.redactor))) return undefined;
    const search = new EditSearch([...this.goals, ...pins], this.redactor, this.isForAll);
    let next = edited;
    for (const pin of pins) {
      const outcome = await search.attempt(pin, next, true);
      if (!('next' in outcome)) return undefined;
      next = outcome.next;
    }
    const outcome = await this.attempt(goal, next, true);
    const note = `${listSome(heirs.map(({ address }) => this.redactor.text(address)))} would inherit the new ${name}, so it is given today's value outright.`;
    return 'next' in outcome ? { ...outcome, note } : undefined;
  }

  /** Gives the value to this resource of this environment alone. If nothing does, it says who shares the value. */
  private async keepApart(
    shared: (SharedEdit & Sharers)[],
    goal: Goal,
    declared: Declared,
    edited: EditedCode,
  ): Promise<Edit | Sharers> {
    const listOf = ({ address, change }: Goal): string => [address, ...keysIn(change?.path ?? [])].join();
    const peers = this.goals.flatMap((other) =>
      other !== goal && listOf(other) === listOf(goal) && other.change?.code === undefined
        ? [other.change?.live ?? null]
        : [],
    );
    const narrowest = shared.toSorted((a, b) => Number(a.instances.length > 0) - Number(b.instances.length > 0));
    const met: Sharers[] = [...shared];
    let tried = 0;
    for (const own of listOwnValues(narrowest, { goal, declared, edited, redactor: this.redactor, peers })) {
      if (++tried > MOST_OWN_VALUES) break;
      const outcome = await this.judge(own, goal, declared, edited);
      if (outcome && 'next' in outcome)
        return {
          ...outcome,
          declared: own.declared,
          note: own.note,
          sharers: sharersAmong([...met, outcome.sharers], goal),
        };
      if (outcome?.shared) met.push(outcome.shared);
    }
    return sharersAmong(met, goal);
  }

  private placeFor(task: Task, { path }: Change, declared: Declared): Place {
    const [name = ''] = keysIn(path);
    const own = placeOf(task.kind === 'remove' ? task.member : task.value) ?? placeOf(memberOf(declared.body, name));
    return editablePlace(own ?? declared.block.attributes.get(name), declared);
  }

  /** A module's own code comes after what its caller passes, and a wrapping call after a plain edit. */
  private ranked(rewrites: Iterable<Rewrite>, edited: EditedCode, prefersRoot: boolean): Rewrite[] {
    const distinct = new Map<string, Rewrite>();
    for (const rewrite of rewrites) {
      const id = JSON.stringify(rewrite.splices.map(({ source, start, end, text }) => [source.path, start, end, text]));
      // An edit of somebody else's module is never made, and is tried only to tell a person where the value is set.
      const isWorthTrying =
        isOwn(rewrite) || [...distinct.values()].filter((other) => !isOwn(other)).length < MOST_FOREIGN;
      if (isWorthTrying && !distinct.has(id)) distinct.set(id, rewrite);
      if (distinct.size >= MOST_REWRITES) break;
    }
    const rankOf = ({ splices: [first], narrows }: Rewrite): number =>
      (prefersRoot && first && !edited.belongsToRoot(first.source) && !DOCUMENT_FILE.test(first.source.path) ? 2 : 0) +
      Number(narrows ?? false);
    return [...distinct.values()].sort((a, b) => rankOf(a) - rankOf(b));
  }

  /** Undefined for an edit that does not do what it is for. */
  private async judge(
    rewrite: Rewrite,
    goal: Goal,
    declared: Declared,
    edited: EditedCode,
  ): Promise<Edit | Refusal | undefined> {
    const { splices, narrows = false } = rewrite;
    const [first] = splices;
    const next = first && (await edited.after(splices));
    if (!next || !this.isMet(goal, next)) return undefined;
    if (closesCycle(rewrite, next.evaluated.declared.get(goal.address) ?? declared)) return undefined;
    const at = {
      source: first.source,
      start: first.start + (/^\s*/.exec(textAt(first))?.[0].length ?? 0),
      end: first.end,
    };
    if (splices.some(({ source }) => !source.isEditable))
      return {
        why: 'It is set in a module or file that is not in this repository.',
        at: editablePlace(undefined, declared),
      };
    const reference = goal.change ? undefined : referenceTo(declared, first);
    const sharers = {
      instances: edited.sideEffectsOf(next, this.byAddress),
      others: edited.othersChangedBy(next, splices),
    };
    const sideEffects = [...sharers.instances, ...unique(this.isForAll ? [] : sharers.others.map(({ name }) => name))];
    const reach = sideEffects.length;
    if (reference) return { why: 'The code still refers to it here.', at: reference, reach };
    const texts = splices.flatMap((splice) => [splice.text, textAt(splice)]);
    if (texts.some((text) => this.redactor.text(text) !== text)) return { why: SECRET, at, reach };
    const shared = { splices, next, ...sharers };
    if (reach) return { why: `An edit here would also change ${listSome(sideEffects)}.`, at, reach, shared };
    return { next, at, narrows, sharers };
  }
}
