// A repository's version files are only ever read as data. A version manager would also run their hooks and templates.
import { existsSync } from 'node:fs';
import { readFile, realpath } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { field, isObject, type Json } from '../../domain/json.js';
import { isInside } from '../files/paths.js';
import { decode } from '../files/read.js';

/** A program whose version a repository can choose. */
export interface VersionedTool {
  program: string;
  /** Its name in `.tool-versions` and to mise. */
  name: string;
  /** The file that holds its version and nothing else. */
  ownFile: string;
  /** tenv's subcommand for it, and its folder in tenv's root. */
  tenv: { command: string; folder: string };
}

export interface VersionRequest {
  /** Relative to the top of the repository. */
  file: string;
  /** A version, the start of one such as `1.9`, or `latest`. Undefined if the file asks for anything else. */
  version: string | undefined;
  /** The other files in the same folder that ask for another version. */
  disagreeing: string[];
}

const TOOL_VERSIONS = '.tool-versions';
/** In mise's order of precedence. */
const MISE_FILES = [
  '.mise.toml',
  'mise.toml',
  '.mise/config.toml',
  'mise/config.toml',
  '.config/mise.toml',
  '.config/mise/config.toml',
];
const EXACT = /^\d+\.\d+\.\d+(?:-[a-z\d.]+)?$/i;
const FLOATING = /^(?:latest|\d+(?:\.\d+)?)$/;
const UNREADABLE = '?';

export function isExact(version: string): boolean {
  return EXACT.test(version);
}

export function satisfies(version: string, wanted: string): boolean {
  if (isExact(wanted)) return version === wanted;
  return /^\d+\.\d+\.\d+$/.test(version) && (wanted === 'latest' || version.startsWith(`${wanted}.`));
}

const linesOf = (text: string): string[] =>
  text
    .split(/[\r\n]+/)
    .map((line) => line.replace(/#.*/, '').trim())
    .filter(Boolean);

/** mise also takes a name with its source, as in `aqua:owner/name`. */
const names = (key: string, tool: VersionedTool): boolean => key.toLowerCase().split(/[:/]/).at(-1) === tool.name;

function versionInToml(text: string, tool: VersionedTool): string | undefined {
  let tools: Json | undefined;
  try {
    tools = field(parseToml(text) as Json, 'tools');
  } catch {
    return text.includes(tool.name) ? UNREADABLE : undefined;
  }
  const entry = Object.entries(isObject(tools) ? tools : {}).find(([key]) => names(key, tool));
  if (!entry) return undefined;
  // Of several versions, the first is the one that runs.
  const [first] = [entry[1]].flat();
  const version = isObject(first) ? (first.version ?? first.prefix) : first;
  return typeof version === 'string' ? version : UNREADABLE;
}

function writtenVersion(name: string, text: string, tool: VersionedTool): string | undefined {
  if (name === tool.ownFile) return linesOf(text)[0];
  if (name !== TOOL_VERSIONS) return versionInToml(text, tool);
  return linesOf(text)
    .map((line) => line.split(/\s+/))
    .find(([key = '']) => names(key, tool))?.[1];
}

function understood(written: string): string | undefined {
  const version = written.trim().replace(/^(?:prefix:|=\s*)?v?(?=\d)/i, '');
  return isExact(version) || FLOATING.test(version) ? version : undefined;
}

/** A link that leaves the repository is not followed. */
async function readInside(top: string, path: string): Promise<string> {
  // Nearly all of these files are absent, and this is much the cheapest way to learn that.
  const real = existsSync(path) && (await realpath(path).catch(() => undefined));
  return real && isInside(await realpath(top), real) ? readFile(real).then(decode, () => '') : '';
}

const fileNames = (tool: VersionedTool): string[] => [tool.ownFile, ...MISE_FILES, TOOL_VERSIONS];

async function requestIn(top: string, folder: string, tool: VersionedTool): Promise<VersionRequest | undefined> {
  const found: Omit<VersionRequest, 'disagreeing'>[] = [];
  for (const name of fileNames(tool)) {
    const path = join(folder, name);
    const written = writtenVersion(name, await readInside(top, path), tool);
    if (written !== undefined) found.push({ file: relative(top, path), version: understood(written) });
  }
  const [first, ...others] = found;
  if (!first) return undefined;
  const agrees = (other: string | undefined): boolean =>
    other === first.version || (other !== undefined && satisfies(first.version ?? '', other));
  return { ...first, disagreeing: others.filter(({ version }) => !agrees(version)).map(({ file }) => file) };
}

async function search(
  top: string,
  directory: string,
  tool: VersionedTool,
): Promise<{ request?: VersionRequest; folders: string[] }> {
  const folders: string[] = [];
  for (let folder = resolve(top, directory); isInside(top, folder) && !folders.includes(folder);) {
    folders.push(folder);
    const request = await requestIn(top, folder, tool);
    if (request) return { request, folders };
    folder = dirname(folder);
  }
  return { folders };
}

/** What the nearest file that names the tool asks for, from `directory` up to the top of the repository. */
export async function findVersionRequest(
  top: string,
  directory: string,
  tool: VersionedTool,
): Promise<VersionRequest | undefined> {
  return (await search(top, directory, tool)).request;
}

/** The full paths of the files, whether or not they exist, by which a commit could change that request. */
export async function versionInputs(top: string, directory: string, tool: VersionedTool): Promise<string[]> {
  const { folders } = await search(top, directory, tool);
  return folders.flatMap((folder) => fileNames(tool).map((name) => join(folder, name)));
}
