import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../../sandbox/processes.js';
import { journey } from '../support/journey.js';
import { data, file, localBackend, localProvider } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const stack = useStack(
  async () => {
    await stack.withGitHub();
    await stack.start();
  },
  async () => expect(await stack.replayErrors()).toEqual([]),
);

/** Each resource has an owner of its own, and so a case of its own. Gives the cases' ids by resource name. */
async function drifted(name, names, files, drift) {
  const repository = stack.repository(name, { 'backend.tf': localBackend(stack, name) + localProvider(), ...files });
  await repository.apply();
  const ownerRules = names.map((owner) => ({ address: `*.${owner}`, owner }));
  stack.environment(name, { branchPoll: '1s', github: stack.github.settings, ownerRules });
  drift(repository);
  const { cases } = (await stack.check(name)).status;
  return { repository, ids: Object.fromEntries(cases.map(({ owner, id }) => [owner, id])) };
}

async function approveAll(name, path, terms = {}) {
  const { cases } = await stack.status(name);
  const approvals = cases.map(({ id, digest }) => ({ case: id, digest, path, reason: 'agreed', ...terms }));
  expect((await stack.signal(name, 'approveMany', { actor: 'approver', approvals })).code).toBe(0);
}

const pullsOf = (name) => stack.github.pulls.filter(({ head }) => head.startsWith(`driftwarden/${name}/`));

const untilPhases = (name, wanted) =>
  stack.untilStatus(name, ({ cases }) =>
    Object.entries(wanted).every(([owner, phase]) => cases.find((other) => other.owner === owner).phase === phase),
  );

const untilReady = (name, holds: (body: string) => boolean = () => true) =>
  until(
    'a pull request that is ready',
    () => pullsOf(name).find(({ body }) => body.includes('Ready for review') && holds(body)),
    120_000,
  );

describe('update-code for four deleted files', () => {
  const step = journey();
  const names = ['motd', 'issue', 'banner', 'read'];
  let repository, ids, pull;
  const main = (ref) => repository.git('show', `${ref}:main.tf`);
  const trailers = () => repository.git('log', '-1', '--format=%(trailers:key=Drift-Case,valueonly)', pull.head);

  step('one has no patch and stops alone, and the rest share one commit and one pull request', async () => {
    const files = {
      'main.tf': names.map((name) => file(stack, name)).join('\n'),
      'reader.tf': data('reader', 'local_file.read.filename'),
    };
    const deleteLive = () => names.forEach((name) => rmSync(join(stack.folder, `${name}.txt`)));
    ({ repository, ids } = await drifted('files', names, files, deleteLive));
    await approveAll('files', 'update-code', { caller: 'the clean-up job' });
    pull = await untilReady('files');
    await untilPhases('files', { motd: 'awaiting-merge', read: 'awaiting-branch' });

    const sharing = [ids.motd, ids.issue, ids.banner].sort();
    expect(trailers().split('\n').sort()).toEqual(sharing.map((id) => `files ${id}`));
    expect(main(pull.head)).toBe(file(stack, 'read').trim());
    for (const id of sharing) expect(pull.body).toContain(id);
    expect(pull.body).not.toContain(ids.read);
    const shown = await stack.json('show', 'files', ids.issue);
    expect([ids.issue, ...shown.together].sort()).toEqual(sharing);
    expect(shown.nextStep.summary).toContain(ids.banner);
    expect((await stack.json('show', 'files', ids.read)).fix.problem).toContain('local_file.read');
  });

  step('after a restart of the worker, a rejection takes its change out of the branch', async () => {
    await stack.stopWorker();
    await stack.start();
    await stack.json('reject', 'files', ids.banner, '--reason', 'it is still needed');
    await untilReady('files', (body) => !body.includes(ids.banner));
    expect(pullsOf('files')).toEqual([pull]);
    expect(main(pull.head).match(/"local_file" "\w+"/g)).toEqual(['"local_file" "banner"', '"local_file" "read"']);
    expect(trailers()).not.toContain(ids.banner);
  });

  step("a reviewer's commit that brings the rejected change back is refused for all", async () => {
    const before = `${main(pull.head)}\n`;
    repository.commitOn(pull.head, { 'main.tf': file(stack, 'read') });
    await untilPhases('files', { motd: 'refused', issue: 'refused' });
    await until('the warning', () => /Do not merge.*banner/.test(pull.body));
    repository.commitOn(pull.head, { 'main.tf': before });
    await untilReady('files');
  });

  step('one merge resolves each of its cases, and no other', async () => {
    repository.merge(pull.head);
    await untilPhases('files', { motd: 'resolved', issue: 'resolved', banner: 'awaiting-approval' });
    expect((await stack.json('rollback', 'files', ids.motd)).warnings).toContainEqual(
      expect.stringContaining(ids.issue),
    );
  });
});

test.each([
  ['adopt', 'verified'],
  ['disown', 'awaiting-apply'],
])('%s for two cases is one change, with a record of each decision', async (path, phase) => {
  const drop = (repository) => repository.commit({ 'lab.tf': null });
  const { repository, ids } = await drifted(path, ['a', 'b'], { 'lab.tf': data('a', 1) + data('b', 2) }, drop);
  await approveAll(path, path);
  const { head } = await untilReady(path);
  for (const [name, other] of ['ab', 'ba']) {
    const record = repository.git('show', head, '--format=', '--', `decisions/*-${path}-${ids[name]}.md`);
    expect([name, other].map((each) => record.includes(`terraform_data.${each}`))).toEqual([true, false]);
  }
  repository.merge(head);
  await untilPhases(path, { a: phase, b: phase });
  expect(pullsOf(path)).toHaveLength(1);
});

test('noise for two cases is one change, which the last case to be rejected withdraws', async () => {
  const change = (repository) => repository.commit({ 'main.tf': data('a', 2) + data('b', 2) });
  const { repository, ids } = await drifted('noisy', ['a', 'b'], { 'main.tf': data('a', 1) + data('b', 1) }, change);
  await approveAll('noisy', 'noise');
  const pull = await untilReady('noisy');
  expect(repository.git('show', `${pull.head}:driftwarden-noise.yaml`)).toMatch(/data\.a.*data\.b|data\.b.*data\.a/s);
  await stack.json('pause', 'noisy', '--for', '1h');
  await stack.json('reject', 'noisy', ids.a, '--reason', 'it matters');
  await until('the warning', () => /Do not merge/.test(pull.body));
  expect(pull).toMatchObject({ state: 'open', body: expect.stringContaining(`case ${ids.a}`) });
  await stack.json('reject', 'noisy', ids.b, '--reason', 'so does this');
  await until('the close', () => pull.state === 'closed');
});
