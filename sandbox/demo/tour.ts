import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { CaseStatus } from '../../src/domain/cases/status.js';
import { caseUrl } from '../../src/domain/console-paths.js';
import { shellQuote } from '../../src/domain/text.js';
import { packageFile } from '../../src/infra/files/paths.js';
import type { AwsCloud } from '../aws/cloud.js';
import { SecurityGroup } from '../aws/hand-edits.js';
import type { Machine } from '../machine.js';
import { Supervised, until } from '../processes.js';
import { Repository } from '../repository.js';
import { versionOf } from '../tools.js';
import { CLI, type Guide } from './guide.js';

const configFor = (cloud: AwsCloud): string => `environments:
  prod:
    engine: terraform
    version: "${versionOf('terraform')}"
    repo: ./infra
    owner: platform-team
    schedule: "17 7 * * *"
    identity:
      aws: ${JSON.stringify(cloud.federation('planner'))}
    # These two and watchInterval are much shorter than their defaults, so that the demo does not keep you waiting.
    quietPeriod: 0s
    logDelay: 30s
watchInterval: 3s
principals:
  pipeline: [ci-apply]
`;

async function startDriftwarden(
  guide: Guide,
  machine: Machine,
  cloud: AwsCloud,
): Promise<{ up: Supervised; site: string }> {
  const { folder, env } = machine;
  const config = join(folder, 'driftwarden.yaml');
  writeFileSync(config, configFor(cloud));
  const up = new Supervised([process.execPath, CLI, 'up'], {
    folder,
    cwd: folder,
    env: { ...env, ...cloud.settings() },
  });
  const ready = await until('driftwarden up', () => {
    if (!up.isRunning) throw new Error(`driftwarden up ended:\n${up.output}`);
    return /Ready: .*/.exec(up.output)?.[0];
  });
  const [, site = ''] = /The console is at (\S+)/.exec(up.output) ?? [];
  guide.say(ready);
  guide.link('Open the console, which shows each step as it happens:', site);
  if (guide.interactive)
    guide.say(
      `To try commands in another terminal:\n  alias driftwarden=${shellQuote(['node', CLI, '--config', config].map(shellQuote).join(' '))}`,
    );
  return { up, site };
}

async function waitForCase(guide: Guide): Promise<CaseStatus> {
  let said = '';
  const probe = async (): Promise<CaseStatus | undefined> => {
    const { cases, checking, lastCheck } = await guide.status();
    if (lastCheck?.error) throw new Error(`The check failed: ${lastCheck.error.message}`);
    const doing = checking ? 'Planning' : 'Reading CloudTrail';
    if (doing !== said) guide.say(`${doing}…`);
    said = doing;
    return cases.find(({ open, callers }) => open && callers.length);
  };
  return until('the watch to find the change', probe, 300_000, 2500);
}

/** Asks until a path is approved, whether here, in the console or from another terminal. Returns that path. */
async function decide(guide: Guide, id: string): Promise<string> {
  const approved = async (): Promise<string | null | undefined> =>
    (await guide.status()).cases.find((driftCase) => driftCase.id === id)?.path;
  for (;;) {
    await guide.ask('Approve a path in the console and press Enter, or just press Enter to decide here.');
    const elsewhere = guide.interactive && (await approved());
    if (elsewhere) return elsewhere;
    const answer = await guide.ask('Approve revert-live, update-code or apply-code, or reject?', 'revert-live');
    const reason = await guide.ask('Why?', 'SSH must not be open to the internet');
    const decision = answer === 'reject' ? ['reject', 'prod', id] : ['approve', 'prod', id, '--path', answer];
    await guide.run(...decision, '--reason', reason);
    const path = await approved();
    if (path) return path;
    if (!guide.interactive) throw new Error('The approval was not recorded.');
  }
}

async function mergeFix(guide: Guide, repository: Repository, id: string): Promise<void> {
  const file = join(repository.folder, '.git/fix.patch');
  writeFileSync(file, await guide.quietly('show', 'prod', id, '--wait', '--patch'));
  repository.git('apply', '--index', file);
  repository.commit({}, 'Keep port 22 open');
}

async function outcomeOf(guide: Guide): Promise<string> {
  const { cases, lastReconcile, phase } = await guide.status();
  return cases.some(({ open }) => open) ? phase : (lastReconcile?.outcome ?? phase);
}

/** Opens the same port on a group whose rules are separate resources, so that no plan shows the edit. */
async function showHiddenEdit(guide: Guide, cloud: AwsCloud, apply: () => Promise<void>): Promise<void> {
  await guide.ask('Press Enter for an edit that no plan shows.');
  guide.step(
    'Somebody opens port 22 beside standalone rules',
    'The database group declares its rule as a separate resource, so "terraform plan" still exits 0.',
  );
  const group = new SecurityGroup(cloud, 'database');
  await group.open(22, 'oncall');
  const { id } = await waitForCase(guide);
  await guide.run('approve', 'prod', id, '--path', 'revert-live', '--reason', 'SSH must not be open to the internet');

  await guide.ask('Press Enter to run the apply pipeline.');
  guide.step('An apply does not undo it', 'The plan exits 0, and driftwarden does not call that clean.');
  await apply();
  if ((await guide.run('verify', 'prod', '--wait')) !== 2) throw new Error('The open port was not reported.');

  await guide.ask('Press Enter to close the port by hand.');
  await group.close(22, 'colleague');
  await guide.run('verify', 'prod', '--wait');
}

/** Leads the reader from a hand edit to a verified fix, and returns the phase in which the environment ends. */
export async function tour(guide: Guide, machine: Machine, cloud: AwsCloud): Promise<string> {
  guide.step(
    'Apply a small root module',
    'Real Terraform and the real AWS provider apply a VPC, two security groups and a log group to a local imitation of AWS.',
  );
  const repository = new Repository(machine, 'infra');
  const files = ['main.tf', 'database.tf'].map(
    (name) => [name, readFileSync(packageFile(`sandbox/demo/infra/${name}`))] as const,
  );
  repository.commit(Object.fromEntries(files), 'Add the network');
  const pipeline = { env: cloud.variables('pipeline') };
  await repository.apply(pipeline);

  guide.step(
    'Start driftwarden',
    '"driftwarden up" runs Temporal, the worker, the schedule and the console. The first check should be clean.',
  );
  const { up, site } = await startDriftwarden(guide, machine, cloud);
  if ((await guide.run('check', 'prod', '--wait')) !== 0) throw new Error('The first check was not clean.');

  await guide.ask('Press Enter, and somebody opens port 22 by hand.');
  guide.step(
    'Somebody opens port 22 to the world',
    'Nobody tells driftwarden. It sees the write in CloudTrail, and plans the environment that owns the group.',
  );
  const group = new SecurityGroup(cloud, 'web');
  await group.open(22, 'oncall');
  const { id } = await waitForCase(guide);
  await guide.run('status', '--stuck');
  await guide.run('show', 'prod', id);

  guide.step('Decide', 'driftwarden has stopped. It waits for as long as it takes, and silence never approves.');
  guide.link('The case, with its evidence and its approval form:', site + caseUrl('prod', id));
  const path = await decide(guide, id);

  const [what, carryOut] =
    path === 'revert-live'
      ? ['close the port by hand', () => group.close(22, 'colleague')]
      : path === 'update-code'
        ? ['merge the fix', () => mergeFix(guide, repository, id)]
        : ['run the apply pipeline', () => repository.apply(pipeline)];
  await guide.ask(`Press Enter to ${what}.`);
  guide.step(
    'Carry out the approved path, then verify',
    `driftwarden never changes your infrastructure or merges, so the demo will ${what}.`,
  );
  await carryOut();
  await guide.run('verify', 'prod', '--wait');

  const first = await outcomeOf(guide);
  if (first === 'verified') await showHiddenEdit(guide, cloud, () => repository.apply(pipeline));
  const outcome = await outcomeOf(guide);
  guide.link('The closed cases and the audit trail:', `${site}/history`);
  await guide.ask('That is the whole loop. Press Enter to stop everything.');
  await up.stop();
  return outcome;
}
