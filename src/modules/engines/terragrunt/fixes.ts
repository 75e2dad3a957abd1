import { join } from 'node:path';
import type { Finding } from '../../../domain/findings/finding.js';
import { sharersOfRoot, type Draft, type Obstacle } from '../../../domain/fixes/draft.js';
import type { Effect } from '../../../domain/fixes/proof.js';
import { SENSITIVE } from '../../../domain/secrets/masks.js';
import { listSome } from '../../../domain/text.js';
import { readSavedText } from '../../../infra/files/read.js';
import { hclValue } from '../../../infra/hcl/render.js';
import { lineOf } from '../../../infra/hcl/syntax.js';
import { NOISE_FILE } from '../../../infra/settings/noise-file.js';
import type { FixRequest, FixTerms } from '../../../ports/fix-context.js';
import { toFixContext, type FixContext } from '../terraform/fixes/context.js';
import { WRITERS } from '../terraform/fixes/index.js';
import { draftUpdate } from '../terraform/fixes/update-code/index.js';
import { readUnits } from './deployments.js';
import { findStackEntry } from './find-units.js';
import { inputsIn, locateSetting, valuesGivenBy, type Setting } from './inputs.js';
import { terragruntCommand, terragruntSettings } from './settings.js';
import { STACK_FILE, stackFolderOf, type StackEntry } from './stacks.js';

function whyByHand({ file, input }: Setting): string {
  if (input)
    return `It comes from the input ${input}, which the unit's own inputs do not give as a plain value. Set it there.`;
  return file
    ? "It is set in the unit's source, which other units may share. Change it there, or in the inputs that it is made from."
    : "It is set in a source that Terragrunt downloads. Change the unit's inputs, or that source and its version.";
}

function whyInStack({ source }: StackEntry, { file, line, input }: Setting): string {
  const from = input ? `It comes from the input ${input}. ` : file ? `It is set at ${file}:${line ?? 1}. ` : '';
  return `${from}A stack generates this unit: change the values of its block, or ${source ?? 'the source that the block names'}, which other units may share.`;
}

/** What a person does for a unit that a stack generates. The unit's source follows. */
const IN_SOURCE: Record<Effect, string> = {
  'update-code': 'Change its values, or',
  adopt: 'Restore its values, or put the resource back in the code that is used by',
  import: 'Add the import block and the resource to a .tf file in',
  disown: 'Add a removed block with destroy = false to a .tf file in',
  noise: `Add the rule to ${NOISE_FILE} in`,
};

/** Edits a plain value in the unit's own `inputs`, or its block's `values`, that is the whole of an attribute, and says where any other is. */
async function draftInputs(context: FixContext, generated?: StackEntry): Promise<Draft> {
  const { environment, top, findings } = context;
  const file = generated?.file ?? join(environment.directory, 'terragrunt.hcl');
  const saved = await readSavedText(join(top, file));
  const inputs = generated ? await valuesGivenBy(top, generated) : await inputsIn(saved.text);
  const inStack = generated && { file, line: lineOf(generated.block) };
  const sharers = sharersOfRoot(context);
  const edits = new Map<number, { end: number; text: string }>();
  const obstacles: Obstacle[] = [];
  for (const finding of findings.filter(({ cause }) => cause !== 'knock-on')) {
    const { address, action, attributes } = finding;
    if (!['update', 'replace'].includes(action) || attributes.length === 0) {
      const { file, line } = await locateSetting(context, finding, { path: '' });
      const why = `The plan would ${action} it. Change the unit's inputs or its source so that it does not.`;
      obstacles.push({ address, why, ...(inStack ?? { file, line }) });
      continue;
    }
    for (const attribute of attributes.filter(({ cause }) => cause !== 'knock-on')) {
      const setting = await locateSetting(context, finding, attribute);
      const entry = inputs.get(setting.input ?? '');
      const wanted = hclValue(attribute.live);
      const place = entry ? { file, line: entry.line } : (inStack ?? { file: setting.file, line: setting.line });
      const refuse = (why: string): unknown =>
        obstacles.push({ address, why, ...place, attribute: attribute.path, wanted });
      if (wanted.includes(SENSITIVE)) refuse('The live value is secret, and a patch must not hold a secret.');
      else if (entry?.value.kind !== 'literal' || entry.value.value !== attribute.code)
        refuse(generated ? whyInStack(generated, setting) : whyByHand(setting));
      else if (sharers.length) refuse(`This unit is also the code of ${listSome(sharers)}.`);
      else if ((edits.get(entry.value.start)?.text ?? wanted) !== wanted)
        refuse('The same input would need two values.');
      else edits.set(entry.value.start, { end: entry.value.end, text: wanted });
    }
  }
  const text = [...edits]
    .sort(([a], [b]) => b - a)
    .reduce((edited, [start, edit]) => edited.slice(0, start) + edit.text + edited.slice(edit.end), saved.text);
  return { files: new Map(obstacles.length ? [] : [[file, saved.asSaved(text)]]), obstacles };
}

/** Follows each value through the unit's source and inputs. What that cannot reach may still be a plain input. */
async function draftUnit(context: FixContext, terms: FixTerms): Promise<Draft> {
  const followed = await draftUpdate(context, terms, readUnits);
  return followed.obstacles.length === 0 || followed.sharing ? followed : draftInputs(context);
}

function adoptionOf({ address, origin }: Finding): Obstacle {
  if (!origin || 'note' in origin)
    return {
      address,
      why: "Put it back in the unit's source, or restore the input or the source version that made it.",
    };
  const why = `Undo what ${origin.commit.slice(0, 10)} did here (${origin.basis}). Other units may share this source.`;
  return { address, why, file: origin.file };
}

/** Terragrunt copies a unit's own files over its source, so a fix that adds a file is written as for any root. */
export async function draftFix(effect: Effect, request: FixRequest, terms: FixTerms): Promise<Draft> {
  const { environment } = request;
  const wrapper = {
    engine: terragruntSettings.read(environment).terragrunt.engine,
    command: terragruntCommand(environment),
  };
  const context = { ...toFixContext(request), wrapper };
  const stack = stackFolderOf(request.top, join(request.top, environment.directory));
  const entry = await findStackEntry(request.top, environment.directory);
  if (effect === 'update-code' && stack === undefined) return draftUnit(context, terms);
  if (effect === 'update-code' && entry) return draftInputs(context, entry);
  if (stack !== undefined) {
    const place = entry ? { file: entry.file, line: lineOf(entry.block) } : { file: join(stack, STACK_FILE) };
    const source = entry?.source ?? 'the source that its block names';
    const why = `A stack generates this unit, so a file in its folder would not last. ${IN_SOURCE[effect]} ${source}, which other units may share, and approve again with that branch.`;
    return { files: new Map(), obstacles: context.findings.map(({ address }) => ({ address, why, ...place })) };
  }
  if (effect === 'adopt') return { files: new Map(), obstacles: context.findings.map(adoptionOf) };
  return WRITERS[effect](context, terms);
}
