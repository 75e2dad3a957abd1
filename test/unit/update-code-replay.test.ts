import { readFileSync, rmSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { draftText, recordingOf } from '../../bench/update-code/recording.js';
import { filesOf, roundsOf } from '../../bench/update-code/scenario.js';
import { SCENARIOS } from '../../bench/update-code/scenarios.js';
import { createMachine } from '../../sandbox/machine.js';
import { Repository } from '../../sandbox/repository.js';
import { draftUpdate } from '../../src/modules/engines/terraform/fixes/update-code/index.js';
import { readPlan } from '../../src/modules/engines/terraform/plan/read-plan.js';
import { updateContext } from '../support/updating.js';

const machine = createMachine();
afterAll(() => rmSync(machine.folder, { recursive: true }));

// A draft that changes has to be planned again: node --import tsx bench/update-code.ts --record NAME
test.each(SCENARIOS)('the recorded plan of $name gives the drafts that real plans judged', async (scenario) => {
  const files = filesOf(scenario);
  const recording = recordingOf(scenario);
  const repository = new Repository(machine, scenario.name);
  repository.commit(files);
  const plan = readPlan(gunzipSync(readFileSync(recording.plan)), 'plan', true);
  const whole = updateContext(repository.folder, Object.keys(files), plan, scenario.settings);
  const texts = [];
  for (const { title, context } of roundsOf(scenario, whole))
    texts.push(await draftText(title, await draftUpdate(context), repository));
  expect(texts.join('\n')).toBe(readFileSync(recording.drafts, 'utf8'));
});
