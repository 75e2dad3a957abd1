import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { embeddedJson, field, keysOf, leavesOf, type Json } from '../../domain/json.js';
import { decode, readIfPresent } from '../files/read.js';
import { parseHcl, type Body } from '../hcl/parse.js';

export const CODE_FILE = /\.(?:tf|tofu)(?:\.json)?$/;

/** How many levels of a JSON block's keys are labels. */
const LABEL_COUNTS = new Map([
  ['variable', 1],
  ['provider', 1],
  ['module', 1],
  ['backend', 1],
  ['terraform', 0],
  ['cloud', 0],
  ['removed', 0],
  ['lifecycle', 0],
]);

function bodyOfJson(json: Json | undefined): Body {
  const body: Body = { attributes: new Map(), blocks: [] };
  for (const object of [json ?? null].flat()) {
    for (const key of keysOf(object)) {
      const value = field(object, key) ?? null;
      const literals = leavesOf(value).map((leaf) => String(leaf.value));
      body.attributes.set(key, { text: JSON.stringify(value), literals });
      if (LABEL_COUNTS.get(key) === 0)
        body.blocks.push(...[value].flat().map((one) => ({ type: key, labels: [], ...bodyOfJson(one) })));
      if (LABEL_COUNTS.get(key) !== 1) continue;
      for (const labelled of [value].flat()) {
        body.blocks.push(
          ...keysOf(labelled).map((label) => ({ type: key, labels: [label], ...bodyOfJson(field(labelled, label)) })),
        );
      }
    }
  }
  return body;
}

/** A code, variables or backend file, in either syntax. One that is missing is empty. */
export async function readBody(path: string): Promise<Body> {
  const text = decode((await readIfPresent(path)) ?? new Uint8Array());
  return path.endsWith('.json') ? bodyOfJson(embeddedJson(text)) : parseHcl(text);
}

export async function filesIn(folder: string, pattern: RegExp): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true });
  return entries
    .filter((entry) => !entry.isDirectory() && pattern.test(entry.name))
    .map(({ name }) => join(folder, name))
    .sort();
}

/** All of a module's files as one body. */
export async function readModule(folder: string): Promise<Body> {
  const bodies = await Promise.all((await filesIn(folder, CODE_FILE)).map(readBody));
  return { attributes: new Map(), blocks: bodies.flatMap(({ blocks }) => blocks) };
}

export async function moduleText(folder: string): Promise<string> {
  const files = await filesIn(folder, CODE_FILE);
  return (await Promise.all(files.map(async (file) => decode(await readFile(file))))).join('\n');
}
