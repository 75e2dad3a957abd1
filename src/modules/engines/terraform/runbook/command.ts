import type { RollbackContext } from '../../../../domain/fixes/rollback.js';
import { commandInWorkspace } from '../../../../domain/text.js';
import type { Environment } from '../../../../ports/environment.js';

/** How a person runs Terraform or OpenTofu in one root, from the top of a clone. */
export interface RootCommand {
  /** The words that come before a subcommand. */
  command: string[];
  workspace: string | undefined;
  varFiles: string[];
}

export interface RootRollback extends RollbackContext {
  root: RootCommand;
}

/** Gives the words that come before a subcommand. There is no environment if it has left the configuration. */
export type CommandStart = (environment: Environment | undefined) => string[];

export function programName(engine: string): string {
  return engine === 'opentofu' ? 'tofu' : 'terraform';
}

export function directCommand(engine: string): CommandStart {
  return (environment) => [programName(engine), `-chdir=${environment?.directory ?? '.'}`];
}

export function engineCommand({ root, point }: RootRollback, ...words: string[]): string {
  const workspace = point?.workspace ?? root.workspace ?? 'default';
  return commandInWorkspace(workspace, ...root.command, ...words);
}

export function varFlags({ root }: RootRollback): string[] {
  return root.varFiles.map((file) => `-var-file=${file}`);
}
