import { Random } from '../faults/random.js';
import { PATHS, type Step } from './steps.js';
import { isAcme, type TypeName, type Values } from './world/types.js';
import { MEMBER } from './world/values.js';
import type { Block, Reference, World } from './world/world.js';

type Setting = [path: string, values: (string | null)[]];

const SIZE: Setting = ['size', ['small', 'large', 'huge']];
const ZONE: Setting = ['zone', ['north', 'south', 'west']];
const INPUT: Setting = ['input', ['one', 'two', 'three']];

const ACME_SETTINGS: Setting[] = [
  SIZE,
  SIZE,
  SIZE,
  ZONE,
  ZONE,
  ['tags.team', ['red', 'blue', 'green']],
  ['tags.stage', [null, 'test', 'live']],
  ['ports.22', [null, MEMBER]],
  ['ports.80', [MEMBER, null]],
];
const FILE_SETTINGS: Setting[] = [
  ['filename', ['a.txt', 'b.txt']],
  ['content', ['hello', 'goodbye', 'welcome']],
];
const DATA_SETTINGS: Setting[] = [INPUT, INPUT, ['triggers_replace', ['v1', 'v2', 'v3']]];

const settingsOf = (type: TypeName): Setting[] =>
  isAcme(type) ? ACME_SETTINGS : type === 'local_file' ? FILE_SETTINGS : DATA_SETTINGS;

const NAMES: Record<TypeName, string> = {
  acme_server: 'server',
  acme_template: 'template',
  acme_bucket: 'bucket',
  acme_licence: 'licence',
  terraform_data: 'marker',
  local_file: 'file',
};
const TYPE_DECK: TypeName[] = ['acme_server', 'acme_server', ...(Object.keys(NAMES) as TypeName[])];

const LAYOUTS = ['for_each', 'module'] as const;

/** A set's members cannot be ignored one by one. */
export const ignorable = (path: string): string => path.replace(/^ports\..*/, 'ports');

export const FIRST_PERSON = 'ana';
export const SECOND_PERSON = 'bob';

/** Draws single steps. */
export class Dice extends Random {
  private named = 0;

  chance(percent: number): boolean {
    return this.between(1, 100) <= percent;
  }

  /** A new resource, which reads `source` if that is given. */
  addition(source?: Pick<Block, 'name' | 'type'>): Extract<Step, { do: 'add' }> {
    const type = this.pick<TypeName>(source ? ['acme_server', 'acme_licence', 'terraform_data'] : TYPE_DECK);
    const reference: Reference | undefined = source && {
      argument: isAcme(type) ? this.pick(['parent', 'parent', 'peer']) : 'triggers_replace',
      source: source.name,
      attribute: source.type === 'acme_template' ? 'revision' : 'id',
    };
    const usual = settingsOf(type).flatMap(([path, [value]]): [string, string][] =>
      value && path !== reference?.argument ? [[path, value]] : [],
    );
    const values: Values = { ...Object.fromEntries(usual), ...(isAcme(type) && { 'ports.443': MEMBER }) };
    const layout = this.chance(25) ? this.pick(source ? LAYOUTS.slice(0, 1) : LAYOUTS) : undefined;
    return { do: 'add', name: `${NAMES[type]}${++this.named}`, type, values, reference, layout };
  }

  /** A value that the block does not have: at the path `wanted`, if that is given. */
  setting(
    { name, type, values, reference }: Block,
    wanted?: string,
  ): { name: string; path: string; value: string | null } {
    const settings = settingsOf(type).filter(([path]) => path !== reference?.argument);
    const [path, choices] = settings.find(([candidate]) => candidate === wanted) ?? this.pick(settings);
    const now = values[path];
    return { name, path, value: this.pick(choices.filter((choice) => (choice ? !now?.endsWith(choice) : now))) };
  }

  /** Anything that somebody might do to a resource. `path` is where it already differs. */
  anything(world: World, block: Block, path?: string): Step[] {
    const { name } = block;
    const setting = (): ReturnType<Dice['setting']> => this.setting(block, this.chance(60) ? path : undefined);
    const by = (): string => this.pick([FIRST_PERSON, SECOND_PERSON]);
    const ignore = (...paths: string[]): Step => ({ do: 'ignore', name, paths, isJustified: this.chance(50) });
    const deck: [weight: number, draw: () => Step | Step[]][] = [
      [3, () => ({ do: 'edit', ...setting() })],
      [2, () => ({ do: 'delete', name })],
      [1, () => ({ do: 'put back', name })],
      [4, () => ({ do: 'set', ...setting() })],
      [1, () => ({ do: 'take live', name })],
      [2, () => ignore('all')],
      [2, () => ignore(this.chance(70) ? ignorable(setting().path) : 'tags')],
      [1, () => ignore()],
      [2, () => ({ do: 'drop', name })],
      [2, () => ({ do: 'remove', name })],
      [1, () => ({ do: 'restore', name })],
      [2, () => ({ do: 'move', name })],
      [1, () => this.addition()],
      [5, () => ({ do: 'apply' })],
      [3, () => ({ do: 'apply', replace: name })],
      [4, () => ({ do: 'state rm', name })],
      [2, () => ({ do: 'lose state' })],
      [
        1,
        () => [
          ...[...world.code.keys()].reverse().map((dropped): Step => ({ do: 'drop', name: dropped })),
          { do: 'lose state' },
        ],
      ],
      [3, () => ({ do: 'approve', name, path: this.pick(PATHS), by: by() })],
      [1, () => ({ do: 'second', name, by: by() })],
      [1, () => ({ do: 'reject', name, by: by() })],
      [1, () => ({ do: 'note' })],
      [1, () => ({ do: 'wait' })],
      [2, () => ({ do: 'check' })],
    ];
    return [this.pick(deck.flatMap(([weight, draw]) => Array.from({ length: weight }, () => draw)))()].flat();
  }
}
