/** The flags of `init` or `plan`, as a unit's `extra_arguments` and `remote_state` make them. Raw. */
export interface SortedFlags {
  /** In order, each as `-name=value`. */
  kept: string[];
  /** The names of the flags that would make it something other than a plain `init` or `plan`. */
  refused: string[];
  skipsRefresh: boolean;
}

const KEPT = { init: ['backend-config', 'var', 'var-file'], plan: ['var', 'var-file'] };

/** These flags say how to lock, print or fetch, which driftwarden decides itself. */
const DROPPED = [
  'input',
  'no-color',
  'json',
  'lock',
  'lock-timeout',
  'parallelism',
  'out',
  'detailed-exitcode',
  'refresh',
  'compact-warnings',
  'concise',
  'consolidate-warnings',
  'consolidate-errors',
  'deprecation',
  'show-sensitive',
  'reconfigure',
  'upgrade',
  'lockfile',
  'get',
];

const TAKE_A_VALUE = [...KEPT.init, ...KEPT.plan, 'lock-timeout', 'parallelism', 'out', 'lockfile'];

export function sortFlags(subcommand: keyof typeof KEPT, words: string[]): SortedFlags {
  const sorted: SortedFlags = { kept: [], refused: [], skipsRefresh: false };
  const left = [...words];
  for (let word = left.shift(); word !== undefined; word = left.shift()) {
    const [, name = '', attached] = /^--?([\w-]+)(?:=(.*))?$/s.exec(word) ?? [];
    const value = attached ?? (TAKE_A_VALUE.includes(name) ? left.shift() : undefined);
    if (KEPT[subcommand].includes(name)) sorted.kept.push(`-${name}=${value ?? ''}`);
    else if (name === 'refresh') sorted.skipsRefresh = /^[f0]/i.test(value ?? '');
    else if (!DROPPED.includes(name)) sorted.refused.push(name ? `-${name}` : 'an operand');
  }
  return sorted;
}

/** The values of one flag. */
export function valuesOf(name: string, flags: string[]): string[] {
  return flags.filter((flag) => flag.startsWith(`-${name}=`)).map((flag) => flag.slice(name.length + 2));
}
