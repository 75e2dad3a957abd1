import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { embeddedJson, field, keysOf, leavesOf, type Json } from '../../../../domain/json.js';
import { decode, readIfPresent } from '../../../../infra/files/read.js';
import { blocksOf, parseHcl, type Block, type Body } from '../../../../infra/hcl/parse.js';

export const CODE_FILE = /\.(?:tf|tofu)(?:\.json)?$/;

export const AUTOMATIC_VAR_FILE = /(?:^|\/)terraform\.tfvars(?:\.json)?$|\.auto\.tfvars(?:\.json)?$/;

/** How many levels of a JSON block's keys are labels. */
const LABEL_COUNTS = new Map([
  ['resource', 2],
  ['variable', 1],
  ['provider', 1],
  ['module', 1],
  ['backend', 1],
  ['terraform', 0],
  ['locals', 0],
  ['import', 0],
  ['output', 1],
  ['cloud', 0],
  ['removed', 0],
  ['moved', 0],
  ['lifecycle', 0],
]);

function blocksOfJson(type: string, json: Json, labelCount: number, labels: string[] = []): Block[] {
  return [json]
    .flat()
    .flatMap((one) =>
      labels.length === labelCount
        ? [{ type, labels, ...bodyOfJson(one) }]
        : keysOf(one).flatMap((label) => blocksOfJson(type, field(one, label) ?? null, labelCount, [...labels, label])),
    );
}

function bodyOfJson(json: Json | undefined): Body {
  const body: Body = { attributes: new Map(), blocks: [] };
  for (const object of [json ?? null].flat()) {
    for (const key of keysOf(object)) {
      const value = field(object, key) ?? null;
      const literals = leavesOf(value).map((leaf) => String(leaf.value));
      body.attributes.set(key, { text: JSON.stringify(value), literals });
      const labelCount = LABEL_COUNTS.get(key);
      if (labelCount !== undefined) body.blocks.push(...blocksOfJson(key, value, labelCount));
    }
  }
  return body;
}

export async function bodyOfText(text: string, path: string): Promise<Body> {
  return path.endsWith('.json') ? bodyOfJson(embeddedJson(text)) : parseHcl(text);
}

/** A code, variables or backend file, in either syntax. One that is missing is empty. */
export async function readBody(path: string): Promise<Body> {
  return bodyOfText(decode((await readIfPresent(path)) ?? new Uint8Array()), path);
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

/** Most modules have no block with `word` in it, and are not parsed. */
export async function blocksIn(folder: string, type: string, word = type): Promise<Block[]> {
  return new RegExp(`\\b${word}\\b`).test(await moduleText(folder)) ? blocksOf(await readModule(folder), type) : [];
}
