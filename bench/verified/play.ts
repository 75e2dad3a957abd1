import { CLOUD } from './cloud.js';
import type { Driver } from './driver.js';
import type { Fault } from './faults.js';
import { Oracle, type Falsehood } from './oracle.js';
import { decide, shownOf, writeNotes } from './people.js';
import { Product } from './product.js';
import { stage } from './stage.js';
import { passTime, resetClock } from './stand-ins/clock.js';
import { describeStep, type Sequence } from './steps.js';
import { advance } from './world/advance.js';
import { emptyWorld } from './world/world.js';

const MINUTE = 60_000;

export interface Result {
  /** The outcome of the last reconcile. It is `open` if that has not ended, and `no case` if there was none. */
  outcome: string;
  /** The oracle had something against a reconcile, however that ended. */
  isObjected: boolean;
  neededNote: boolean;
  /** Some cases were approved together, and shared a fix. */
  sharedFix: boolean;
  checks: number;
  falsehoods: Falsehood[];
  /** A check that broke, or an engine that did not do as the model. */
  problems: string[];
  /** Each step, with what the product said after it. */
  transcript: { step: string; said: string[] }[];
}

export async function play(sequence: Sequence, driver: Driver, fault: Fault = {}): Promise<Result> {
  resetClock();
  const rig = await driver.begin(sequence);
  const openSession: typeof rig.openSession = async (context) =>
    (fault.session ?? ((same) => same))(await rig.openSession(context));
  const product = await Product.start({ ...rig, openSession }, fault.cloud?.(CLOUD) ?? CLOUD, sequence.hasGrace);
  const { state } = product;
  const oracle = new Oracle();
  const result: Result = {
    outcome: 'no case',
    isObjected: false,
    neededNote: false,
    sharedFix: false,
    checks: 0,
    falsehoods: [],
    problems: [],
    transcript: [],
  };
  let world = emptyWorld(rig.files);
  stage.checkOut = rig.checkOut;

  const check = async (): Promise<string> => {
    await product.check();
    result.checks += 1;
    const { verdict: given = 'unknown', error } = state.lastCheck ?? {};
    if (error && error.kind !== 'incomplete') result.problems.push(`A check failed: ${error.message}`);
    const verdict = fault.verdict ?? given;
    const shown = product.openCases.filter(({ present }) => present).map(shownOf);
    if (verdict !== 'unknown') result.falsehoods.push(...oracle.checked(world, verdict, shown));
    return verdict;
  };

  for (const step of sequence.steps) {
    const before = world;
    const said = [] as string[];
    stage.world = world = advance(before, step);
    passTime(step.do === 'wait' ? 180 * MINUTE : MINUTE);
    if (step.do === 'check') said.push(await check());
    else if (step.do === 'wait') await product.readLogIfDue();
    else if (step.do === 'apply') oracle.applied(before, world);
    else if (step.do === 'note') result.neededNote = writeNotes(product) > 0 || result.neededNote;
    else if ('by' in step) decide(product, oracle, step);
    result.problems.push(...(await driver.carryOut(step, before, world)));

    for (const { type, text, endedReconcile } of await product.news()) {
      said.push(`${type}: ${text}`);
      result.sharedFix ||= type === 'regrouped';
      if (!endedReconcile) continue;
      // Failing checks alone were open, so there was nothing to verify.
      const outcome = endedReconcile.outcome === 'recovered' ? 'recovered' : (fault.outcome ?? endedReconcile.outcome);
      const objections = oracle.ended();
      result.outcome = outcome;
      result.isObjected ||= objections.length > 0;
      if (outcome === 'verified') result.falsehoods.push(...objections);
    }
    if (state.reconcile) oracle.opened();
    result.transcript.push({ step: describeStep(step), said });
  }
  return state.reconcile ? { ...result, outcome: 'open' } : result;
}
