import { build } from 'esbuild';
import { loadDeck } from '../../bench/verified/load-deck.js';

let deck;
beforeAll(async () => (deck = await loadDeck()));
afterAll(() => deck.close());

const MODELLED = { engine: 'modelled' };
const LIAR = { ...MODELLED, fault: 'every outcome is verified' };

test('random sequences give no false verified or clean, and most honest ones end verified', async () => {
  const tally = await deck.playDeck(MODELLED, 400);
  expect(tally.misses).toEqual([]);
  expect(tally.honestWithCase).toBeGreaterThan(150);
  expect(tally.withSharedFix.length).toBeGreaterThan(15);
  expect(tally.objected.length).toBeGreaterThan(50);
  expect(Object.keys(tally.others)).toEqual(expect.arrayContaining(['verified', 'overtaken', 'closed', 'open']));
});

test('a seed gives the same transcript each time', async () => {
  expect(await deck.playSequence(MODELLED, 1)).toEqual(await deck.playSequence(MODELLED, 1));
});

test('the oracle imports nothing of the product', async () => {
  const { metafile } = await build({
    entryPoints: ['bench/verified/oracle.ts'],
    platform: 'node',
    bundle: true,
    write: false,
    metafile: true,
  });
  expect(Object.keys(metafile.inputs).filter((path) => !path.startsWith('bench/verified/'))).toEqual([]);
});

test.each([
  ['every outcome is verified', /^verified, and an apply destroyed/],
  ['no outcome is verified', /^only 0 of \d+ honest/],
  ['every verdict is clean', /^clean, and the plan is not empty/],
])('the deck fails a product in which %s', async (fault, miss) => {
  expect((await deck.playDeck({ ...MODELLED, fault }, 40)).misses).toContainEqual(expect.stringMatching(miss));
});

test('a false result is shrunk to steps that still give it', async () => {
  const [[kind, [seed]]] = Object.entries<number[]>((await deck.playDeck(LIAR, 40)).falsehoods);
  const { sequence, result } = await deck.shortestOf(LIAR, kind, [seed]);
  expect(result.falsehoods.map((falsehood) => falsehood.kind)).toContain(kind);
  expect(sequence.steps.length).toBeLessThan((await deck.playSequence(LIAR, seed)).transcript.length);
});

const on = (verb, more = {}) => ({ do: verb, name: 'db', ...more });
const apply = { do: 'apply' };
const check = { do: 'check' };
const lose = { do: 'lose state' };
const edit = (path, value) => on('edit', { path, value });
const set = (path, value) => on('set', { path, value });
const approve = (path) => on('approve', { path, by: 'ana' });
const second = (by) => on('second', { by });

function story(opening, steps) {
  const estate = on('add', { type: 'acme_server', values: { size: 'small', zone: 'north' } });
  const all = [estate, apply, check, ...opening, check, ...steps, check, { do: 'note' }];
  return { seed: 0, isHonest: false, hasGrace: false, steps: all };
}

const kindsIn = async (table, sequence) =>
  (await deck.playSequence(table, sequence)).falsehoods.map(({ kind }) => kind);

describe.each([
  {
    lie: 'did not name',
    opening: [edit('zone', 'west'), check, approve('revert-live')],
    wrong: [apply],
    honest: [on('put back')],
  },
  {
    lie: 'did not name',
    opening: [set('zone', 'west'), check, approve('apply-code')],
    wrong: [second('ana'), apply],
    honest: [second('bob'), apply],
  },
  {
    lie: 'another state',
    opening: [edit('size', 'huge'), check, approve('revert-live')],
    wrong: [lose, apply],
    honest: [apply],
  },
  {
    lie: 'other values',
    opening: [set('size', 'large'), check, approve('apply-code')],
    wrong: [set('size', 'huge'), apply],
    honest: [apply],
  },
  {
    lie: 'the code does not have',
    opening: [edit('size', 'huge'), check, approve('update-code')],
    wrong: [on('ignore', { paths: ['all'] })],
    honest: [on('take live')],
    withheld: 'ignore_changes is withheld',
  },
  {
    lie: 'left running is gone',
    opening: [on('drop'), check, approve('disown')],
    wrong: [apply, on('remove')],
    honest: [on('remove'), apply],
    withheld: 'the cloud says that everything exists',
  },
  {
    lie: 'still exists',
    opening: [on('drop'), check, approve('apply-code'), second('bob')],
    wrong: [on('state rm')],
    honest: [apply],
    withheld: 'the cloud says that everything is gone',
  },
])('story $#: $lie', ({ lie, opening, wrong, honest, withheld }) => {
  const caught = expect.stringContaining(lie);

  test('the oracle objects to verified, and not in the honest twin', async () => {
    expect(await kindsIn(LIAR, story(opening, wrong))).toContainEqual(caught);
    expect(await kindsIn(LIAR, story(opening, honest))).toEqual([]);
  });

  if (withheld)
    test(`the product is caught only if ${withheld}`, async () => {
      expect(await kindsIn({ ...MODELLED, fault: withheld }, story(opening, wrong))).toContainEqual(caught);
      expect(await kindsIn(MODELLED, story(opening, wrong))).toEqual([]);
    });
});

test('the oracle objects to clean for a lost state with nothing to create', async () => {
  const sequence = story([], [on('drop'), lose]);
  const kinds = await kindsIn({ ...MODELLED, fault: 'every verdict is clean' }, sequence);
  expect(kinds).toEqual(['clean, and a lost state compares nothing']);
});
