import { existsSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import type { Environment } from '../../../ports/environment.js';
import { unique } from '../../../domain/lists.js';
import { isInside } from '../../../infra/files/paths.js';
import { CODE_FILE, filesIn } from '../terraform/code/module-files.js';
import { moduleInputs, READS_ANYTHING, textIn } from '../terraform/code/root-inputs.js';
import { localSource } from './unit-code.js';

const UNIT = 'terragrunt.hcl';
const FIND = String.raw`find_in_parent_folders\(\s*(?:"([^"$]*)"\s*)?\)`;
const TEMPLATE = String.raw`"(?:\$\{[^{}]*\}|[^"\\\n])*"`;
const READER = String.raw`read_terragrunt_config|read_tfvars_file|sops_decrypt_file|mark_\w+_read|templatefile|file\w*`;
/** An argument or a function that names a file, then the name, if that is a whole expression that can be worked out. */
const REFERENCE = new RegExp(
  String.raw`\b(?:(?<key>source|path|config_path)\s*=|(?<reader>${READER})\()\s*(?<name>(?:${FIND}|${TEMPLATE})(?=[ \t]*(?:[,)}#\r\n]|//|$)))?`,
  'g',
);
/** Outside a reference, these may lead to any file. */
const LEADS_ANYWHERE =
  /\b(?:get_repo_root|get_path_to_repo_root|get_parent_terragrunt_dir|find_in_parent_folders|path_relative_from_include|run_cmd)\(|\b(?:before|after)_hook\b/;
const REMOTE = /^"(?:[\w+]+::|git@|(?!file:)\w+:\/\/|[\w-]+(?:\.[\w-]+)+\/)/;

/** A file is read for the folder of the unit that includes it, or for its own. */
interface Place {
  top: string;
  file: string;
  base: string;
}

/** Where `find_in_parent_folders` looks, up to the first that has it: a new file nearer by would be found instead. */
function lookedAt(name: string, { top, base }: Place): string[] {
  const paths: string[] = [];
  for (let folder = base; folder !== top && isInside(top, folder) && !paths.some((path) => existsSync(path));) {
    folder = dirname(folder);
    paths.push(join(folder, name));
  }
  return paths;
}

/** What an expression gives, and the files that decide that. Undefined if it takes Terragrunt to tell. */
function evaluate(expression: string, place: Place): { value: string; looked: string[] } | undefined {
  const { top, file, base } = place;
  const looked: string[] = [];
  const known = new Map([
    ['get_repo_root()', top],
    ['get_path_to_repo_root()', relative(base, top) || '.'],
    ['get_terragrunt_dir()', base],
    ['get_parent_terragrunt_dir()', dirname(file)],
    ['path_relative_to_include()', relative(dirname(file), base) || '.'],
    ['path_relative_from_include()', relative(base, dirname(file)) || '.'],
  ]);
  const call = (text: string): string | undefined => {
    const [, outer, inner = ''] = /^(dirname)\((.*)\)$/.exec(text) ?? [];
    if (outer) return call(inner)?.replace(/\/[^/]*$/, '');
    const [isSearch, name = UNIT] = new RegExp(`^${FIND}$`).exec(text) ?? [];
    // In a unit's own file, these answer for the file that it includes.
    if (!isSearch) return dirname(file) === base && /parent|include/.test(text) ? undefined : known.get(text);
    const paths = lookedAt(name, place);
    looked.push(...paths);
    return paths.at(-1) ?? join(base, name);
  };
  const pieces = expression.startsWith('"')
    ? expression
        .slice(1, -1)
        .split(/\$\{([^{}]*)\}/)
        .map((piece, index) => (index % 2 ? call(piece.trim()) : piece))
    : [call(expression)];
  return pieces.includes(undefined) ? undefined : { value: pieces.join(''), looked };
}

interface References {
  paths: string[];
  sources: { copied: string; module: string }[];
  configurations: Place[];
  dependencies: string[];
}

function referencesIn(text: string, place: Place): References | undefined {
  const { top, base } = place;
  const rest = text.replace(REFERENCE, '');
  if (LEADS_ANYWHERE.test(rest) || READS_ANYTHING.test(rest)) return undefined;
  const found: References = { paths: [], sources: [], configurations: [], dependencies: [] };
  for (const { groups: { key, reader, name } = {} } of text.matchAll(REFERENCE)) {
    if (key === 'source' && REMOTE.test(name ?? '')) continue;
    const named = name === undefined ? undefined : evaluate(name, place);
    if (!named || /[*?]/.test(named.value)) return undefined;
    found.paths.push(...named.looked);
    const path = resolve(base, named.value);
    if (key === 'source') found.sources.push(...[localSource(base, named.value) ?? []].flat());
    else found.paths.push(path, resolve(dirname(place.file), named.value));
    if (key === 'config_path') found.dependencies.push(path.endsWith('.hcl') ? dirname(path) : path);
    const isIncluded = key === 'path' && /\.hcl(?:\.json)?$/.test(path);
    if (isIncluded) found.configurations.push({ top, file: path, base });
    if (reader === 'read_terragrunt_config')
      for (const file of unique([path, resolve(dirname(place.file), named.value)]))
        found.configurations.push({ top, file, base: dirname(file) }, { top, file, base });
  }
  return found;
}

/** Of a dependency only the configuration counts: its source changes no output until it is applied. */
async function readUnit(top: string, unit: string): Promise<(References & { text: string }) | undefined> {
  const all: References = { paths: [unit], sources: [], configurations: [], dependencies: [] };
  all.configurations.push(...[UNIT, `${UNIT}.json`].map((name) => ({ top, file: join(unit, name), base: unit })));
  const texts = new Map<string, string>();
  for (const place of all.configurations) {
    const key = `${place.file} ${place.base}`;
    if (texts.has(key) || !isInside(top, place.file)) continue;
    const text = await textIn(place.file);
    texts.set(key, text);
    const found = text && place.file.endsWith('.json') ? undefined : referencesIn(text, place);
    if (!found) return undefined;
    all.paths.push(...found.paths);
    all.sources.push(...found.sources);
    all.configurations.push(...found.configurations);
    all.dependencies.push(...found.dependencies);
  }
  return { ...all, text: [...texts.values()].join('\n') };
}

export async function unitInputs(top: string, { directory }: Environment): Promise<string[]> {
  const unit = resolve(top, directory);
  const own = await readUnit(top, unit);
  if (!own) return [top];
  const paths = [...own.paths];
  const dependencies = new Set(own.dependencies);
  for (const dependency of dependencies) {
    const read = await readUnit(top, dependency);
    if (!read) return [top];
    paths.push(...read.paths);
    for (const further of read.dependencies) dependencies.add(further);
  }
  // Code of the unit's own is copied over the source, and may call any module that was copied with that.
  const hasCode = (await filesIn(unit, CODE_FILE).catch(() => [])).length > 0 || /\bmodule\s+"/.test(own.text);
  const copied = hasCode ? own.sources.map((source) => source.copied) : [];
  return [...paths, ...copied, ...(await moduleInputs(top, [unit, ...own.sources.map(({ module }) => module)]))];
}
