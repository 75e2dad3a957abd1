import { sumOf } from '../../src/domain/price/cost.js';
import { meter } from '../../src/domain/price/price-list.js';
import { quote } from '../../src/domain/price/quote.js';

const rate = (price, from = 0, unit = '1 GB/Month') => ({ attributes: {}, unit, from, price });
const quoteOf = (quantity, ...rates) => quote({ name: 'a', meter: meter({}), quantity, per: 'item' }, rates);

test.each([
  ['1 Hour', 730],
  ['1/Hour', 730],
  ['100 Hours', 7.3],
  ['Hrs', 730],
  ['1/Day', 730 / 24],
  ['1/Month', 1],
  ['10K/Month', 0.0001],
  ['1 MB/Month', 1],
  ['GB-Mo', 1],
  ['GiBps-mo', 1 / 1024],
])('a dollar for %s is %d a month', (unit, monthly) => {
  expect(quoteOf(1, rate(1, 0, unit)).monthly).toBeCloseTo(monthly, 7);
});

test('each tier prices its own share', () => {
  expect(quoteOf(150, rate(1, 100), rate(2), rate(0.5, 1000))).toMatchObject({ unitPrice: 2, monthly: 250 });
});

test('a free first tier does not read as free', () => {
  const note = 'a free allowance is not counted';
  expect(quoteOf(5, rate(0), rate(2, 10))).toMatchObject({ unitPrice: 2, monthly: 10, note });
  expect(quoteOf(null, rate(0, 0, '10K'), rate(2, 10, '10K'))).toMatchObject({ unit: '10,000 items', unitPrice: 2 });
});

test('rows that agree are one price', () => {
  expect(quoteOf(1, rate(1, 0, '1 Hour'), rate(1, 0, '1/Hour')).monthly).toBe(730);
});

test.each([
  [[rate(1), rate(2)], 'several different prices match'],
  [[rate(1), rate(1, 0, '1 Hour')], 'several different prices match'],
  [[rate(0)], 'the price list gives only a zero price'],
  [[rate(1, 0, '1 Rotation')], 'the unit "1 Rotation" is not a span of time'],
  [[], 'the price list has no such meter'],
])('%j is not priced', (rates, note) => {
  expect(quoteOf(1, ...rates)).toMatchObject({ unitPrice: null, monthly: null, note });
});

test('rounding neither hides a small charge nor invents one', () => {
  expect([sumOf([0.0012]), sumOf([0.1, 0.2, -0.3])]).toEqual([0.0012, 0]);
});
