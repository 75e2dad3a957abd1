import { bodyValue } from './blocks.js';
import { merged } from './functions.js';
import { ModuleInstance, nameOf, type Instance, type RootInputs } from './module-instance.js';
import { POLICY_DOCUMENT } from './policy-document.js';
import { entriesOf, isAbsent, memberOf, membersOf, type Value } from './value.js';

export interface Declared extends Instance {
  body: Value;
}

/** What one deployment's code says, by address: its resources, data sources, providers and calls of unread modules. */
export interface EvaluatedRoot {
  declared: Map<string, Declared>;
  /** The outputs that read something which is not there. */
  brokenOutputs: string[];
  /** The paths of the code files that were evaluated. */
  paths: Set<string>;
}

const isBroken = (value: Value): boolean => value.data === undefined || membersOf(value).some(isBroken);

function bodyOf({ block, scope, module, address }: Instance, { planned }: RootInputs): Value {
  const body = bodyValue(block, scope);
  const data = body.data as Map<string, Value>;
  // A provider's default tags count where they land: on each resource that has `tags_all`.
  if (block.type === 'provider') data.delete('default_tags');
  const defaults = block.type === 'resource' ? module.defaultTags(block) : undefined;
  if (defaults && !isAbsent(defaults) && planned.mayHave(address, 'tags_all'))
    data.set('tags_all', merged(defaults, memberOf(body, 'tags')));
  return body;
}

export function evaluateRoot(inputs: RootInputs): EvaluatedRoot {
  const evaluated: EvaluatedRoot = { declared: new Map(), brokenOutputs: [], paths: new Set() };
  const visit = (module: ModuleInstance): void => {
    for (const { source } of module.files) evaluated.paths.add(source.path);
    for (const [position, block] of module.blocks.entries()) {
      // A policy document counts where its JSON is used.
      if (!/^(?:resource|data|module|provider)$/.test(block.type) || nameOf(block).startsWith(`${POLICY_DOCUMENT}.`))
        continue;
      for (const instance of module.instancesOf(block)) {
        const child = block.type === 'module' ? module.childOf(instance) : undefined;
        const isTaken = block.type === 'provider' && evaluated.declared.has(instance.address);
        const twins = module.blocks.slice(0, isTaken ? position : 0).filter(({ type }) => type === 'provider');
        const address = isTaken ? `${instance.address} (${twins.length + 1})` : instance.address;
        if (child) visit(child);
        else evaluated.declared.set(address, { ...instance, body: bodyOf(instance, inputs) });
      }
    }
    for (const [name, value] of entriesOf(module.outputs()))
      if (isBroken(value)) evaluated.brokenOutputs.push([module.call?.address ?? [], 'output', name].flat().join('.'));
  };
  visit(new ModuleInstance(inputs, inputs.deployment.root));
  return evaluated;
}
