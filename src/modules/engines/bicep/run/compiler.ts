import { join } from 'node:path';
import which from 'which';
import { z } from 'zod';
import { CheckFailure } from '../../../../domain/errors.js';
import type { Diagnostic } from '../../../../domain/findings/report.js';
import { embeddedJson, field, isObject, type JsonObject } from '../../../../domain/json.js';
import { plural } from '../../../../domain/text.js';
import type { Program } from '../../../../infra/process/allowlist.js';
import { childEnvironment, type Variables } from '../../../../infra/process/environment.js';
import { looksTransient, run } from '../../../../infra/process/run.js';
import { pinWarnings } from '../../../../infra/toolchain/pin.js';
import type { SessionContext } from '../../../../ports/engine-session.js';
import { bicepSettings } from '../settings.js';

const BICEP_CLI: Program = {
  name: 'bicep',
  subcommands: {
    '--version': { flags: [] },
    build: { flags: ['--stdout', '--no-restore'], takesOperands: /^\/.+$/ },
    'build-params': { flags: ['--stdout', '--no-restore'], takesOperands: /^\/.+$/ },
  },
};

const OVERRIDES = 'BICEP_PARAMETERS_OVERRIDES';
/** conda-forge's build of Bicep needs `CONDA_PREFIX`. */
const RUNTIME_SETTINGS = ['DOTNET_*', 'BICEP_CACHE_ROOT_DIRECTORY', 'CONDA_PREFIX'];
const DIAGNOSTIC = /^(.+?)\((\d+),[\d,]+\) : (Error|Warning|Info) (\S+): (.*?)(?: \[https:\S+\])?$/;

/** In a type error, Bicep gives a string's value as its type. That is hidden, because the string may be secure. */
const PROVIDED_TEXT = /(?<=provided value (?:in source declaration ".*" )?is of type )"'.*'"/g;

const BuiltParameters = z.object({ parametersJson: z.string(), templateJson: z.string() });

export interface Compiled {
  template: JsonObject;
  /** By name. Each is a `{ value }`, which may be a secret, or a Key Vault `{ reference }`. */
  parameters: JsonObject;
}

/** Runs the Bicep CLI in one checkout. Paths are relative to the top of the checkout. */
export class Compiler {
  /** The compiler gets none of the cloud's credentials, because a parameter file can read any variable into a tag. */
  readonly env: Variables;
  /** The compiler's messages, not yet redacted. */
  readonly log: string[] = [];
  private binary = '';

  constructor(private readonly context: Omit<SessionContext, 'workFolder' | 'lease'>) {
    const { environment, parentEnv } = context;
    const withheld = [...environment.secretVariables, OVERRIDES];
    const env = childEnvironment(parentEnv, [...RUNTIME_SETTINGS, ...environment.passEnv], environment.env);
    this.env = Object.fromEntries(Object.entries(env).filter(([name]) => !withheld.includes(name)));
  }

  /** Finds the Bicep CLI, and throws if it is not the pinned version. */
  async find(): Promise<{ version: string; warnings: string[] }> {
    const { environment } = this.context;
    const wanted = environment.binary ?? 'bicep';
    const path = await which(wanted, { path: this.env.PATH, nothrow: true });
    if (!path) {
      const fix = 'Install it, or give its path as "binary"; the Azure CLI keeps its own in ~/.azure/bin.';
      throw new CheckFailure('configuration', `${wanted} was not found. ${fix}`);
    }
    this.binary = path;
    const { stdout, stderr } = await this.run('--version');
    const version = /^Bicep CLI version (\d+\.\d+\.\d+)/m.exec(stdout)?.[1];
    if (!version) {
      const diagnostics = [{ summary: 'It said:', detail: stderr.trim() }];
      throw new CheckFailure('configuration', `${path} did not print a version for "--version".`, { diagnostics });
    }
    return { version, warnings: pinWarnings(environment, path, version) };
  }

  build(template: string): Promise<JsonObject> {
    return this.compile('build', template);
  }

  /** `values` take the place of the file's own before its other parameters are worked out from them. */
  async buildParameters(file: string, values: JsonObject): Promise<Compiled> {
    const built = BuiltParameters.safeParse(
      await this.compile('build-params', file, { [OVERRIDES]: JSON.stringify(values) }),
    ).data;
    const template = embeddedJson(built?.templateJson);
    const parameters = field(embeddedJson(built?.parametersJson), 'parameters');
    if (isObject(template) && isObject(parameters)) return { template, parameters };
    throw new CheckFailure('compile', `bicep build-params gave no template and parameters for ${file}.`);
  }

  private async compile(subcommand: string, file: string, set: Variables = {}): Promise<JsonObject> {
    const { checkout, environment, progress } = this.context;
    progress(`bicep ${subcommand}`);
    const flags = ['--stdout', ...(bicepSettings.read(environment).restoreModules ? [] : ['--no-restore'])];
    const { exitCode, stdout, stderr } = await this.run(subcommand, flags, [join(checkout, file)], set);
    const lines = stderr
      .replaceAll(`${checkout}/`, '')
      .replace(PROVIDED_TEXT, '"string"')
      .split(/\r?\n/)
      .filter(Boolean);
    this.log.push(`$ bicep ${subcommand} ${file}`, ...lines);
    const output = embeddedJson(stdout);
    if (exitCode === 0 && isObject(output)) return output;

    const errors = lines.flatMap((line): Diagnostic[] => {
      const [, path, number, level, code, detail = ''] = DIAGNOSTIC.exec(line) ?? [];
      return level === 'Error' ? [{ summary: code ?? '', detail, location: `${path ?? ''}:${number ?? ''}` }] : [];
    });
    const count = errors.length ? `: ${plural(errors.length, 'error')}` : '';
    throw new CheckFailure('compile', `${file} does not compile${count}.`, {
      diagnostics: errors.length ? errors : [{ summary: `bicep exited ${exitCode}`, detail: lines.join('\n') }],
      // BCP192 is a module that could not be restored.
      transient: errors.some(({ summary, detail }) => summary === 'BCP192' && looksTransient(detail)),
    });
  }

  private run(subcommand: string, flags: string[] = [], operands: string[] = [], set = {}): ReturnType<typeof run> {
    const { checkout: cwd, signal } = this.context;
    const command = { program: BICEP_CLI, binary: this.binary, subcommand, flags, operands };
    return run(command, { env: { ...this.env, ...set }, cwd, signal });
  }
}
