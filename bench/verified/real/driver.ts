import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { createMachine } from '../../../sandbox/machine.js';
import { binary, versionOf } from '../../../sandbox/tools.js';
import { openSession } from '../../../src/modules/engines/index.js';
import { changeFiles, type Driver } from '../driver.js';
import { worldOnStage } from '../stage.js';
import { codeOf } from '../world/hcl.js';
import { ACME, isAcme, type Values } from '../world/types.js';
import { addressOf, MODULE, type World } from '../world/world.js';
import { disagreement, heldToModel } from './agreement.js';
import { servePlugin } from './plugin.js';
import { AcmeProvider } from './provider.js';

const LOCK_FILE = '.terraform.lock.hcl';

function providersOf(hasFiles: boolean): string {
  const local = hasFiles ? `local = { source = "hashicorp/local", version = "${versionOf('localProvider')}" }` : '';
  return `terraform {\n  required_providers {\n    acme = { source = "${ACME}" }\n    ${local}\n  }\n}\n`;
}

/** A module at an absolute path is outside the repository, as one from a registry is. */
function settingsOf(stateFile: string, module: string): string {
  const backend = `terraform {\n  backend "local" {\n    path = ${JSON.stringify(stateFile)}\n  }\n}\n`;
  return `${backend}module "${MODULE}" {\n  source = ${JSON.stringify(module)}\n}\n`;
}

const valuesOf = ({ live }: World, isWanted: typeof isAcme): [string, Values][] =>
  [...live].flatMap(([key, { type, values }]) => (isWanted(type) ? [[key, values]] : []));

/** The real Terraform applies, and the product's own session plans. Both are held to the model at each step. */
export async function realDriver(folder: string): Promise<Driver> {
  const machine = createMachine();
  const provider = new AcmeProvider();
  const plugin = await servePlugin(ACME, join(folder, 'acme.sock'), provider.handlers);
  const env = { ...machine.env, ...plugin.env };
  const files = join(folder, 'files');
  const stateFile = join(folder, 'estate.tfstate');
  const problems: string[] = [];
  let pipeline = '';
  let module = '';

  const terraform = async (...args: string[]): Promise<void> => {
    await promisify(execFile)(binary('terraform'), args, { cwd: pipeline, env });
  };
  const writeCode = (world: World, root: string): void => {
    writeFileSync(join(root, 'main.tf'), codeOf(world, 'root'));
    writeFileSync(join(module, 'main.tf'), codeOf(world, MODULE));
  };
  const checkOut = (world: World, checkout: string): Promise<void> => {
    mkdirSync(checkout, { recursive: true });
    for (const name of ['settings.tf', LOCK_FILE])
      if (existsSync(join(pipeline, name))) cpSync(join(pipeline, name), join(checkout, name));
    writeCode(world, checkout);
    return Promise.resolve();
  };
  const apply = async (before: World, after: World, replace = ''): Promise<void> => {
    const block = before.code.get(replace);
    const flags = block?.status === 'declared' ? [`-replace=${addressOf(block)}`] : [];
    writeCode(before, pipeline);
    await terraform('apply', '-auto-approve', '-input=false', '-no-color', ...flags);
    const onDisk = readdirSync(files).map((name) => [join(files, name), readFileSync(join(files, name), 'utf8')]);
    const written = valuesOf(after, (type) => type === 'local_file').map(([path, { content }]) => [path, content]);
    problems.push(
      ...disagreement('the cloud after an apply', provider.objects, new Map(valuesOf(after, isAcme))),
      ...disagreement('the files after an apply', onDisk.sort(), written.sort()),
    );
  };

  return {
    async begin({ steps }) {
      // A provider that is required is started for every command, so a root with no files has folders of its own.
      const hasFiles = steps.some((step) => step.do === 'add' && step.type === 'local_file');
      const home = join(folder, hasFiles ? 'with-files' : 'without-files');
      for (const path of [files, stateFile]) rmSync(path, { recursive: true, force: true });
      mkdirSync(files);
      pipeline = join(home, 'pipeline');
      module = join(home, 'module');
      if (mkdirSync(pipeline, { recursive: true })) {
        mkdirSync(module);
        writeFileSync(join(module, 'settings.tf'), providersOf(hasFiles));
        writeFileSync(join(pipeline, 'settings.tf'), providersOf(hasFiles) + settingsOf(stateFile, module));
        await terraform('init', '-input=false', '-no-color');
      }
      const report = (found: string[]): number => problems.push(...found);
      return {
        home,
        files,
        checkOut,
        parentEnv: env,
        openSession: async (context) => heldToModel(await openSession(context), worldOnStage(), report),
      };
    },

    async carryOut(step, before, after) {
      if (step.do === 'apply') await apply(before, after, step.replace);
      else if (step.do === 'lose state') rmSync(stateFile, { force: true });
      else if (step.do !== 'state rm') changeFiles(before.live, after.live);
      else if (after !== before) await terraform('state', 'rm', before.state?.entries.get(step.name)?.address ?? '');
      provider.take(after);
      return problems.splice(0);
    },

    close() {
      plugin.close();
      rmSync(machine.folder, { recursive: true, force: true });
      return Promise.resolve();
    },
  };
}
