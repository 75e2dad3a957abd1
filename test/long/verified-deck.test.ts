import { loadDeck } from '../../bench/verified/load-deck.js';

let deck;
beforeAll(async () => (deck = await loadDeck()));
afterAll(() => deck.close());

test('with the real Terraform, sequences give no false result and end as they do on modelled plans', async () => {
  const count = 8;
  const firstSeed = 19;
  const real = await deck.playDeck({ engine: 'real' }, count, firstSeed);
  const modelled = await deck.playDeck({ engine: 'modelled' }, count, firstSeed);
  expect([real.falsehoods, real.problems]).toEqual([{}, []]);
  expect(real.honest.verified.length).toBeGreaterThan(0);
  expect(real.objected.length).toBeGreaterThan(0);
  expect([real.honest, real.others]).toEqual([modelled.honest, modelled.others]);
});
