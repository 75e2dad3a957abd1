import { z } from 'zod';
import { exactVersion, section, text } from '../../../infra/settings/values.js';
import type { VersionedTool } from '../../../infra/toolchain/version-files.js';
import { defineSettings } from '../../../ports/module.js';
import { programName, type CommandStart } from '../terraform/runbook/command.js';

const USUAL_ENGINE = 'opentofu';

export const TERRAGRUNT_TOOL: VersionedTool = {
  program: 'terragrunt',
  name: 'terragrunt',
  ownFile: '.terragrunt-version',
  tenv: { command: 'tg', folder: 'Terragrunt' },
};

export const terragruntSettings = defineSettings({
  terragrunt: section(
    z.strictObject({
      engine: text
        .toLowerCase()
        .pipe(z.enum(['terraform', 'opentofu'], 'must be terraform or opentofu'))
        .default(USUAL_ENGINE),
      binary: text.optional(),
      version: exactVersion.optional(),
    }),
  ),
});

/** The words with which a person has Terragrunt run a subcommand of its engine in a unit, from the top of a clone. */
export const terragruntCommand: CommandStart = (environment) => {
  const engine = environment ? terragruntSettings.read(environment).terragrunt.engine : USUAL_ENGINE;
  const directory = environment?.directory ?? '.';
  return [
    'terragrunt',
    'run',
    `--working-dir=${directory}`,
    `--tf-path=${programName(engine)}`,
    '--tf-forward-stdout',
    '--',
  ];
};
