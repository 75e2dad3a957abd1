import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { data, file, localBackend, localProvider } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const stack = useStack(async () => {
  await stack.startTemporal();
  await stack.start();
});

const pathOf = (name) => join(stack.folder, name);
const database = (size, more = '') => `resource "terraform_data" "db" {\n  triggers_replace = "${size}"\n${more}}\n`;
const ignoring = (what, block) => block.replace(/}\n$/, `  lifecycle {\n    ignore_changes = ${what}\n  }\n}\n`);
const forgotten = (address) => `removed {\n  from = ${address}\n  lifecycle {\n    destroy = false\n  }\n}\n`;
let count = 0;

/** An environment of its own, applied and seen clean. */
async function cleanEstate(code: (name: string) => string) {
  const name = `estate${++count}`;
  const provider = code(name).includes('local_file') ? localProvider() : '';
  const repository = stack.repository(name, {
    'backend.tf': localBackend(stack, name) + provider,
    'main.tf': code(name),
  });
  await repository.apply();
  stack.environment(name);
  expect((await stack.check(name)).status.phase).toBe('clean');
  const estate = {
    name,
    repository,
    id: '',
    merge: (text) => repository.commit({ 'main.tf': text }),
    apply: () => repository.apply(),
    async check() {
      const { status } = await stack.check(name);
      estate.id = status.cases.find(({ open }) => open)?.id ?? estate.id;
      return status.phase;
    },
    approve: async (path, ...flags) => (await stack.approve(name, estate.id, path, ...flags)).phase,
    async approveByTwo() {
      expect(await estate.approve('apply-code')).toBe('awaiting-second-approval');
      expect((await stack.second(name, estate.id)).phase).toBe('awaiting-apply');
    },
    timelineText: async () => (await stack.json('show', name, estate.id)).timeline.map(({ text }) => text).join('\n'),
    async note() {
      await stack.json('note', name, estate.id, 'I looked.');
      return (await stack.status(name)).phase;
    },
  };
  return estate;
}

describe('merged code that replaces a database', () => {
  const merged = async () => {
    const estate = await cleanEstate(() => database('v1'));
    estate.merge(database('v2'));
    return estate;
  };

  test('is overtaken when it is applied with no approval', async () => {
    const estate = await merged();
    await estate.check();
    await estate.apply();
    expect(await estate.check()).toBe('overtaken');
    expect(await estate.timelineText()).toContain('terraform_data.db has been replaced by another object');
    expect(await estate.note()).toBe('overtaken');
  });

  test('is overtaken when no check came before the apply, although the verdict is clean', async () => {
    const estate = await merged();
    await estate.apply();
    expect(await stack.check(estate.name)).toMatchObject({ exit: 0, status: { phase: 'overtaken' } });
    expect(await estate.check()).toBe('overtaken');
    expect((await stack.run('show', estate.name, estate.id)).stdout).toContain(
      'terraform_data.db: left the state, or replaced',
    );
    expect(await estate.note()).toBe('overtaken');
    expect((await stack.check(estate.name)).status.cases.filter(({ open }) => open)).toEqual([]);
  });

  test('is verified when two people named it', async () => {
    const estate = await merged();
    await estate.check();
    await estate.approveByTwo();
    await estate.apply();
    expect(await estate.check()).toBe('verified');
  });
});

test('a resource that is moved between two checks is not lost', async () => {
  const estate = await cleanEstate(() => data('old', 1));
  estate.merge(`${data('new', 1)}moved {\n  from = terraform_data.old\n  to   = terraform_data.new\n}\n`);
  await estate.apply();
  expect(await estate.check()).toBe('clean');
});

describe('a deleted file that is to be put back', () => {
  const approved = async () => {
    const estate = await cleanEstate((name) => file(stack, name));
    rmSync(pathOf(`${estate.name}.txt`));
    await estate.check();
    expect(await estate.approve('revert-live', '--caller', 'a clean-up job')).toBe('awaiting-revert');
    return estate;
  };

  test('waits for a note when the state is lost and applied afresh', async () => {
    const estate = await approved();
    rmSync(pathOf(`${estate.name}.tfstate`));
    await estate.apply();
    expect(await estate.check()).toBe('awaiting-note');
    expect(await estate.timelineText()).toContain('another state');
    expect(await estate.note()).toBe('closed');
  });

  test('is closed when the address is created with another name and content', async () => {
    const estate = await approved();
    estate.merge(file(stack, estate.name, '"other"').replace('.txt', '.bak'));
    await estate.apply();
    expect(await estate.check()).toBe('closed');
  });

  test('is verified when it is put back, although other code was merged meanwhile', async () => {
    const estate = await approved();
    estate.merge(file(stack, estate.name) + data('unrelated', 1));
    await estate.apply();
    expect(await estate.check()).toBe('verified');
  });
});

describe.each([
  ['a new resource', '', (size) => data('app', `"${size}"`)],
  ['a list', data('app', '[]'), (size) => data('app', `["${size}"]`)],
])('"small" is approved for %s', (_, before, sized) => {
  test.each([
    ['huge', 'closed'],
    ['small', 'verified'],
  ])('and "%s" is applied: %s', async (size, outcome) => {
    const estate = await cleanEstate(() => data('other', 1) + before);
    estate.merge(data('other', 1) + sized('small'));
    await estate.check();
    await estate.approve('apply-code');
    estate.merge(data('other', 2) + sized(size));
    await estate.apply();
    expect(await estate.check()).toBe(outcome);
  });
});

describe('update-code is approved', () => {
  const approved = async () => {
    const estate = await cleanEstate(() => data('app', '"live"'));
    estate.merge(data('app', '"code"'));
    await estate.check();
    await stack.fix(estate.name, estate.id, 'update-code');
    return estate;
  };

  test.each(['all', '[input]'])(
    'and ignore_changes = %s is merged in its place: closed, with the reason',
    async (what) => {
      const estate = await approved();
      estate.merge(ignoring(what, data('app', '"code"')));
      expect(await estate.check()).toBe('closed');
      expect((await stack.status(estate.name)).lastReconcile.why).toContain('ignore_changes now hides that');
    },
  );

  test('and the live value is merged: verified', async () => {
    const estate = await approved();
    estate.merge(ignoring('[triggers_replace]', data('app', '"live"')));
    expect(await estate.check()).toBe('verified');
  });
});

test('a fix that is undone while another case is open is not verified', async () => {
  const estate = await cleanEstate((name) => file(stack, name) + data('app', '"a"'));
  const code = (input) => file(stack, estate.name) + data('app', input);
  estate.merge(code('"b"'));
  await estate.check();
  await estate.approve('apply-code');
  await estate.apply();
  rmSync(pathOf(`${estate.name}.txt`));
  await estate.check();
  await estate.approve('revert-live', '--caller', 'a clean-up job');
  estate.merge(code('"a"'));
  await estate.apply();
  expect(await estate.check()).toBe('closed');
  expect((await stack.status(estate.name)).lastReconcile.why).toContain('no longer has the approved input');
});

describe.each([
  [
    'a file, which can be asked about',
    (name) => file(stack, name),
    (name) => `local_file.${name}`,
    'overtaken',
    'verified',
  ],
  [
    'a resource that cannot be asked about',
    () => data('a', 1),
    () => 'terraform_data.a',
    'awaiting-note',
    'awaiting-note',
  ],
])('disown is approved for %s', (_, code, addressOf, ifDestroyed, ifUnseen) => {
  const approved = async () => {
    const estate = await cleanEstate((name) => code(name) + data('stays', 1));
    estate.merge(data('stays', 1));
    await estate.check();
    expect((await stack.fix(estate.name, estate.id, 'disown')).phase).toBe('awaiting-merge');
    expect((await stack.json('pause', estate.name, '--for', '1h')).exit).toBe(0);
    return { ...estate, mergeFix: () => estate.merge(data('stays', 1) + forgotten(addressOf(estate.name))) };
  };
  const resumed = async (estate) => {
    await stack.json('resume', estate.name);
    return estate.check();
  };

  test(`and it is destroyed before the patch merges, with no check between: ${ifDestroyed}`, async () => {
    const estate = await approved();
    await estate.apply();
    estate.mergeFix();
    expect(await resumed(estate)).toBe(ifDestroyed);
  });

  test(`and the patch is merged and applied, with no check between: ${ifUnseen}`, async () => {
    const estate = await approved();
    estate.mergeFix();
    await estate.apply();
    expect(await resumed(estate)).toBe(ifUnseen);
  });
});

describe('a destroy is approved by two', () => {
  const approved = async () => {
    const estate = await cleanEstate((name) => file(stack, name) + data('stays', 1));
    estate.merge(data('stays', 1));
    await estate.check();
    await estate.approveByTwo();
    return estate;
  };

  test('and state rm is run instead: closed, since it still exists', async () => {
    const estate = await approved();
    await estate.repository.engine({}, 'state', 'rm', `local_file.${estate.name}`);
    expect(await estate.check()).toBe('closed');
    expect(await estate.timelineText()).toContain('the disk still has it');
  });

  test('and it is carried out: verified', async () => {
    const estate = await approved();
    await estate.apply();
    expect(existsSync(pathOf(`${estate.name}.txt`))).toBe(false);
    expect(await estate.check()).toBe('verified');
  });
});

test('an approval from before any list of objects was kept is judged from its stored plan', async () => {
  const estate = await cleanEstate(() => database('v1') + data('app', 1));
  estate.merge(database('v1') + data('app', 2));
  await estate.check();
  await estate.approve('apply-code');
  const list = pathOf(`.driftwarden/store/environments/${estate.name}/objects.json`);
  expect(readFileSync(list, 'utf8')).toContain('terraform_data.db');
  rmSync(list);
  await estate.repository.apply({ flags: ['-replace=terraform_data.db'] });
  expect(await estate.check()).toBe('overtaken');
});
