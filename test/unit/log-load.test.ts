import { measureRate, TOO_BUSY } from '../../src/domain/attribution/log-rate.js';
import { DAY, HOUR, instant, MINUTE } from '../../src/domain/time.js';
import { newFeed } from '../../src/domain/watch/feed.js';
import { LogLoad } from '../../src/operator/log-load.js';

/** Pages of 50, newest first and in whole seconds, as LookupEvents gives them. */
function samplerOf(times) {
  const sorted = times
    .map((time) => instant(Math.floor(time / 1000) * 1000))
    .sort()
    .reverse();
  const sample = async ({ from, to }) => {
    sample.calls += 1;
    const found = sorted.filter((time) => time >= from && time <= to);
    return { times: found.slice(0, 50), complete: found.length <= 50 };
  };
  sample.calls = 0;
  return sample;
}

const steady = (perHour) => Array.from({ length: perHour }, (_, index) => Date.now() - (index * HOUR) / perHour);
const burst = (count) => Array(count).fill(Date.now() - 5 * MINUTE);

test.each([40, 200, 3000, 20_000])('a steady %d writes an hour are measured within 15%%', async (perHour) => {
  const rate = await measureRate(samplerOf(steady(perHour)), instant(Date.now()));
  expect(Math.abs(rate / perHour - 1)).toBeLessThan(0.15);
});

test('a quiet log takes one call, and one large apply is not the usual rate', async () => {
  const quiet = samplerOf(steady(40));
  await measureRate(quiet, instant(Date.now()));
  expect(quiet.calls).toBe(1);
  expect(await measureRate(samplerOf([...steady(100), ...burst(5000)]), instant(Date.now()))).toBeLessThan(120);
});

const hourly = { name: 'prod', schedule: { every: HOUR }, timeZone: 'UTC', watch: true, logDelay: 20 * MINUTE };

function cloudWith(sample) {
  const logApi = {
    name: 'LookupEvents',
    entries: 'writes',
    mostRead: 2500,
    margin: 0,
    fix: 'Set aws.trail.url.',
    feeds: async () => [{ feed: 'aws.1.eu-west-1', place: 'eu-west-1' }],
    sample: (_place, window) => sample(window),
  };
  return { name: 'aws', logApi };
}

test.each([
  [1000, hourly, []],
  [1000, { ...hourly, schedule: { every: DAY } }, [/cover 2h \d+m\. A check reads back 1d, .*"not checked"\. Set aws/]],
  [1000, { ...hourly, schedule: { cron: '0 6 * * *' } }, [/A check reads back 1d/]],
  [
    4000,
    hourly,
    [
      /^eu-west-1 has outgrown LookupEvents: it logs about [34],\d00 writes an hour, and the 2,500 .*m\w* ?\w*\. A check/,
    ],
  ],
  [12_000, hourly, [/The watch reads 22m at a time, so it falls back to hourly checks\. A check reads back 1h/]],
  [12_000, { ...hourly, watch: false }, [/^(?!.*watch).*A check/]],
])('with %d writes an hour, case %#', async (perHour, environment, expected) => {
  const warnings = await new LogLoad([], 2 * MINUTE).warningsFor(environment, cloudWith(samplerOf(steady(perHour))));
  expect(warnings).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
});

test('environments that share a log measure it once', async () => {
  const sample = samplerOf(steady(12_000));
  const load = new LogLoad([], 2 * MINUTE);
  const warnings = await Promise.all(
    ['a', 'b', 'c'].map((name) => load.warningsFor({ ...hourly, name }, cloudWith(sample))),
  );
  expect(warnings.map(({ length }) => length)).toEqual([1, 1, 1]);
  expect(sample.calls).toBe(6);
});

test('a log that cannot be measured is "not checked"', async () => {
  const cloud = cloudWith(() => Promise.reject(new Error('Rate exceeded')));
  expect(await new LogLoad([], 0).warningsFor(hourly, cloud)).toEqual([
    expect.stringContaining('not checked: Rate exceeded'),
  ]);
});

test("the watch's problems are told to their environments, with the fix where it is one", async () => {
  const feed = (key, problem, environments = ['prod']) => ({ ...newFeed(key), environments, problem });
  const load = new LogLoad(
    [
      feed('aws.1.us-east-2', TOO_BUSY),
      feed('aws.1.us-west-2', 'access was denied'),
      feed('aws.1.eu-west-1', null),
      feed('aws.2.us-east-2', TOO_BUSY, ['other']),
      feed('azure.1', TOO_BUSY),
    ],
    2 * MINUTE,
  );
  expect(await load.warningsFor(hourly, cloudWith(samplerOf([])))).toEqual([
    `At the watch's last poll of aws.1.us-east-2, ${TOO_BUSY}. Set aws.trail.url.`,
    "At the watch's last poll of aws.1.us-west-2, access was denied.",
  ]);
  expect((await load.warningsFor(hourly, { name: 'aws' }))[0]).not.toContain('Set');
});
