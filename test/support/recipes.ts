import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { delimiter } from 'node:path';
import getPort from 'get-port';
import { parse } from 'yaml';
import { Supervised, until } from '../../sandbox/processes.js';
import { binary, binFolder } from '../../sandbox/tools.js';
import { packageFile } from '../../src/infra/files/paths.js';

/** The blocks of code under a heading of a how-to page, with this test's hosts and paths in place of the examples. */
export function recipe(page, heading, replacements = {}): string[] {
  const section = readFileSync(packageFile(`docs/how-to/${page}.md`), 'utf8')
    .split(/^## /m)
    .find((text) => text.startsWith(`${heading}\n`));
  const text = Object.entries<string>(replacements).reduce((all, [from, to]) => all.replaceAll(from, to), section);
  return [...text.matchAll(/```\w+\n(.*?)```|`source = "(.*?)"`/gs)].map(([, block, source]) => block ?? source);
}

/** Neither the names nor the code mark these as secret. */
export const VARIABLES = 'variable "colour" {}\nvariable "ticket" {}\n';

/** Starts Vault in dev mode on loopback, and signs the machine in to it. */
export async function startVault(machine) {
  const address = `127.0.0.1:${await getPort({ host: '127.0.0.1' })}`;
  const token = 'root-of-the-test';
  Object.assign(machine.env, {
    PATH: [binFolder('vault'), machine.env.PATH].join(delimiter),
    VAULT_ADDR: `http://${address}`,
    VAULT_TOKEN: token,
  });
  const flags = ['-dev', '-dev-no-store-token', `-dev-listen-address=${address}`, `-dev-root-token-id=${token}`];
  const vault = new Supervised([binary('vault'), 'server', ...flags], machine);
  await until('Vault', () => {
    if (!vault.isRunning) throw new Error(vault.output);
    return vault.output.includes('Root Token');
  });
  return vault;
}

export function keep({ env }, path, values) {
  const input = JSON.stringify(values);
  execFileSync(binary('vault'), ['kv', 'put', '-mount=secret', path, '-'], { env, input, stdio: 'pipe' });
}

/** The settings of the manual's recipe for Vault. */
export const fromPath = (path) => parse(recipe('get-secrets', 'From Vault', { 'terraform/prod': path })[0]);
