import { appendFile } from 'node:fs/promises';
import { loadConfig, resolveName } from '../../config/load.js';
import { openStore } from '../../config/store.js';
import { UserError } from '../../domain/errors.js';
import { EXIT_CODES } from '../../domain/findings/report.js';
import { ensureDataFolder } from '../../infra/files/paths.js';
import { loadClouds } from '../../modules/clouds/index.js';
import { openSession } from '../../modules/engines/index.js';
import { findGitHost, findJobSummary, openGitHost, termsOf } from '../../modules/git-hosts/index.js';
import { requireParameters } from '../../operator/parameters.js';
import type { Environment } from '../../ports/environment.js';
import { describePreview } from '../../report/preview-comment.js';
import { previewLines } from '../../report/preview.js';
import type { Paint } from '../../report/style.js';
import { listsOf } from '../../report/whatif-files.js';
import { Previewer, type PreviewResult } from '../../services/preview/preview.js';
import { loadExpanded } from '../../services/roots.js';
import { environmentIn } from '../../services/settings.js';
import { actorName, parseSettings, type OverrideOptions } from '../options.js';
import { interruptSignal, print, printError, withProgress, type CommonOptions } from '../output.js';

interface PreviewOptions extends CommonOptions, OverrideOptions {
  ref?: string;
  pr?: string;
  allowFork?: boolean;
}

const COMMENT_NOTES = {
  posted: "'s comment is up to date.",
  superseded: ' has a newer commit, so its comment was not changed.',
  failed: "'s comment was not written.",
};

function pullNumber(typed: string | undefined): number | undefined {
  if (typed === undefined) return undefined;
  const [, digits] = /^[#!]?([1-9]\d{0,9})$/.exec(typed.trim()) ?? [];
  if (digits) return Number(digits);
  throw new UserError('--pr must be the number of a pull request or a merge request.');
}

/** With neither a ref nor a number, a CI job previews the pull request that it runs for. */
function requirePullInJob(environment: Environment): number {
  const number = findGitHost(environment)?.pullInJob(environment, process.env);
  if (number !== undefined) return number;
  throw new UserError(
    `Give --ref or --pr. They can be left out only in a CI job for a ${termsOf(environment).pull} of the repository that ${environment.name}'s git host names.`,
  );
}

function resultLines(result: PreviewResult, paint: Paint, term: string): string[] {
  const comment = result.comment ? [`The ${term}${COMMENT_NOTES[result.comment.status]}`] : [];
  return [...previewLines(result, paint), paint('dim', `Evidence: ${result.evidence}`), ...comment];
}

export async function previewCommand(typed: string, options: PreviewOptions): Promise<void> {
  const request = {
    ref: options.ref?.trim(),
    pullRequest: pullNumber(options.pr),
    allowFork: options.allowFork ?? false,
    overrides: parseSettings(options).map((setting) => ({
      ...setting,
      reason: options.reason ?? '',
      actor: actorName(options),
      expiresAt: null,
    })),
  };
  if (request.ref === '') throw new UserError('--ref is empty. Give a branch, a tag or a commit.');
  const signal = interruptSignal();
  const known = await loadConfig(options.config);
  const { config, unreadable } = known.environments.has(typed)
    ? { config: known, unreadable: [] }
    : await loadExpanded(options.config, signal);
  for (const problem of unreadable) printError(problem);
  const environment = environmentIn(config, resolveName(typed, [...config.environments.keys()]));
  if (request.ref === undefined) request.pullRequest ??= requirePullInJob(environment);
  if (options.set) requireParameters(config, environment.name);
  await ensureDataFolder(config.dataFolder);
  const adapters = {
    store: openStore(config),
    parentEnv: process.env,
    openSession,
    cloudsOf: await loadClouds(),
    openGitHost,
  };
  const result = await withProgress(environment.name, (progress) =>
    new Previewer({ ...adapters, config, describePreview, listsOf }, environment, { signal, progress }).run(request),
  );

  print(options, result, (shown, paint) => resultLines(shown, paint, termsOf(environment).pull));
  const summary = findJobSummary(process.env);
  if (summary) await appendFile(summary.file, `${describePreview(result, summary.limit)}\n`);
  if (options.json && result.error) printError(result.error.message);
  if (result.comment?.problem) printError(result.comment.problem);
  // If the comment could not be updated, it still describes an older commit, so the command must fail.
  process.exitCode = EXIT_CODES[result.comment?.problem ? 'unknown' : result.verdict];
}
