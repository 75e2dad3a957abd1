import { mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parseConfig } from '../../src/config/load.js';
import { openStore } from '../../src/config/store.js';
import { triageCard } from '../../src/console/pages/case/index.js';
import { timelineCard } from '../../src/console/pages/case/timeline.js';
import { statusOf } from '../../src/domain/cases/status.js';
import { DAY, instant } from '../../src/domain/time.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { Documents } from '../../src/infra/store/documents.js';
import { kindOf } from '../../src/infra/store/kinds.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { caseJson, showCase } from '../../src/operator/case-view.js';
import { describeRollback } from '../../src/operator/rollback.js';
import { caseLines } from '../../src/report/case.js';
import { reportLines } from '../../src/report/report.js';
import { rollbackLines } from '../../src/report/rollback.js';
import { painter } from '../../src/report/style.js';
import { StoredPlans } from '../../src/services/stored-plans.js';
import { CURRENT, RELEASED, SAMPLE_KEYS, sampleFiles } from '../recording/recordings.js';
import { scratchFolder } from '../support/cli.js';

/** The fields of `show --json` in the first release. Scripts rely on them. */
const SHOW_FIELDS = `environment id phase open owner path addresses findingCount cause title digest callers risks pullRequest
  unpublished repeat waiting openedAt dueAt approval rejection question repeatOf note recommended inPlan findings cost
  departed error checkedPath checks fix patch warnings nextStep signalCommand timeline`;
const LATER_FIELDS = 'draft merged together unverified';

describe.each([{ name: 'the current build', folder: CURRENT }, ...RELEASED])(
  'the store of $name',
  ({ folder: recording }) => {
    const { folder } = scratchFolder();
    let config, store, operator;
    const files = sampleFiles(recording);
    const plain = painter(false);

    /** Makes a new copy of the recorded store the one that the tests read. */
    function openCopy() {
      config = parseConfig('environments:', join(mkdtempSync(join(folder, 'copy-')), 'driftwarden.yaml'));
      for (const [key, bytes] of files) {
        mkdirSync(dirname(join(config.store, key)), { recursive: true });
        writeFileSync(join(config.store, key), bytes);
      }
      store = openStore(config, SAMPLE_KEYS);
      operator = {
        config,
        store,
        target: { options: { address: 'temporal:7233' }, namespace: 'default' },
        state: async (environment) => ({ state: await store.checkpoints.read(environment), answered: true }),
      };
    }

    /** For a test that changes the store, so that no other test sees the change. */
    const inOwnCopy =
      (work) =>
      async (...args) => {
        const shared = { config, store, operator };
        openCopy();
        await work(...args).finally(() => ({ config, store, operator } = shared));
      };

    beforeAll(openCopy);

    /** What `show` and `rollback` print. */
    async function described(environment, id) {
      const view = await showCase(operator, environment, id);
      const back = await describeRollback(operator, environment, id);
      expect(view.timeline[0].type).toBe('opened');
      expect(view.findings).toHaveLength(view.findingCount);
      const json = JSON.parse(JSON.stringify(caseJson(view)));
      expect(Object.keys(json).sort()).toEqual(`${SHOW_FIELDS} ${LATER_FIELDS}`.split(/\s+/).sort());
      for (const text of [json.note, ...json.nextStep.commands]) expect(text).toEqual(expect.any(String));
      expect(String(triageCard(view)).match(/<dt>/g)).toHaveLength(json.note.split('\n').length - 1);
      expect(String(timelineCard(view)).match(/<p class="lines">/g)).toHaveLength(view.timeline.length);
      return [...caseLines(view, plain, 0), ...rollbackLines(back, plain, CLOUD_RULES)].join('\n');
    }

    const documentAt = async (key) => JSON.parse(String(await store.blobs.read(key)));

    /** For each format, how the product reads it. `*` is one name, and each is passed after the key. */
    const FORMATS: Record<string, (key: string, ...names: string[]) => Promise<unknown>> = {
      'digest.key': async () => expect((await store.keyedHash())('text')).toMatch(/^[\da-f]{32}$/),
      'environments/*/checkpoint.json': async (_, environment) => {
        const { cases, lastCheck } = statusOf(await store.checkpoints.read(environment), instant(Date.now()));
        expect(lastCheck.number).toBeGreaterThan(0);
        for (const { id } of cases) expect(await described(environment, id)).toContain(id);
      },
      'environments/*/cases/*.json': async (_, environment, id) =>
        expect(await described(environment, id)).toContain(id),
      'environments/*/checks/*/report.json': async (_, environment, checkId) => {
        const report = await store.report({ environment, checkId });
        const text = reportLines(report, plain).join('\n');
        for (const part of [environment, ...report.findings.map(({ address }) => address)])
          expect(text).toContain(part);
      },
      'environments/*/checks/*/plan.json': async (_, environment, checkId) => {
        const { index } = await new StoredPlans(store, environment, await store.keyedHash()).open(checkId);
        for (const { address } of (await store.report({ environment, checkId })).findings)
          expect([...index.changes.keys()]).toContain(address);
      },
      'environments/*/checks/*/facts.json': async (_, environment, checkId) =>
        expect((await store.planFacts({ environment, checkId })).root.engineVersion).toMatch(/^\d/),
      'environments/*/checks/*/ledger-*.json': async (key, _, checkId) =>
        expect(await store.snapshot(key)).toMatchObject({ checkId, cases: expect.any(Array) }),
      'environments/*/fixes/*/*/fix.json': async (key) =>
        expect((await store.trials.fix(key)).outcome).toEqual(expect.any(String)),
      'environments/*/fixes/*/*/plan.proposal.json': async (key) =>
        expect((await store.trials.proposal(key)).patches).not.toEqual([]),
      'environments/*/fixes/*/*/impact-*.json': async (key) =>
        expect(await store.trials.impact(key)).toMatchObject({ changes: [{ action: 'update' }] }),
      'environments/*/previews/*/report.json': async (key) =>
        expect(reportLines(await documentAt(key), plain)).not.toEqual([]),
      'environments/*/journal/*.json': async (_, environment) =>
        expect(await store.checkpoints.journal(environment, null)).not.toEqual([]),
      'environments/*/reconciles/*/journal/*.json': async (_, environment, id) =>
        expect((await store.checkpoints.journal(environment, id))[0]).toMatchObject({ type: 'opened', reconcile: id }),
      'environments/*/reconciles/*/record.json': async (key, _, id) =>
        expect(await documentAt(key)).toMatchObject({ id, outcome: expect.any(String) }),
      'environments/*/drifted.json': async (_, environment) =>
        expect(await store.driftHistory(environment)).not.toEqual({}),
      'environments/*/kept.json': async (_, environment) => {
        const [{ checkId }] = Object.values((await store.keptValues(environment)).values);
        expect(await store.hasPlan({ environment, checkId })).toBe(true);
      },
      'environments/*/members.json': async (_, environment) =>
        expect(await store.members(environment)).toMatchObject({ members: expect.any(Object), neverListed: [] }),
      'environments/*/objects.json': async (_, environment) =>
        expect((await store.objects(environment)).latest).toMatchObject({ objects: expect.any(Array) }),
      'environments/*/state-key.json': async (key, environment) =>
        expect(await store.claimState(environment, (await documentAt(key)).stateKey)).toEqual([]),
      'states/*/*': inOwnCopy(async (_, stateKey, environment) =>
        expect(await store.claimState('rival', stateKey)).toEqual([environment]),
      ),
      'environments/*/outbox/*.*.json': async (_, environment, number, channel) =>
        expect(await store.outbox.notice(environment, { channel, number: Number(number) })).toMatchObject({
          environment,
        }),
      'environments/*/channels/*.json': async (_, environment, channel) => {
        const { sentAt, failure } = await store.outbox.record(environment, channel);
        expect(sentAt ?? failure).toBeTruthy();
      },
      'destinations/*.json': async (key) => {
        const { calls, postedAt, sentAt, sending } = await documentAt(key);
        expect(calls?.[0] ?? postedAt?.[0] ?? sentAt ?? sending).toBeTruthy();
      },
      'indexes/*.*': async (_, __, environment) => {
        const [index] = await store.estate.indexes([environment]);
        expect(index.entries).not.toEqual([]);
      },
      'feeds/*.json': async (_, key) => expect(await store.estate.feed(key)).toMatchObject({ key, problem: null }),
      'environments/*/listings.json': async (_, environment) =>
        expect((await store.estate.scopeListings(environment)).listings).not.toEqual([]),
      'inventories/*.json': async (_, name) => expect((await store.estate.listing(name)).resources).not.toEqual([]),
      'pushed/*.json': async (_, environment) =>
        expect(await store.push.writes(environment)).toMatchObject([{ name: 'CreateTags' }]),
      'listeners/*.json': async (key) =>
        expect(await store.push.listening((await documentAt(key)).address)).toMatchObject({ problem: null }),
      'bequests/*/*.json': async (key, heir, id) =>
        expect((await store.estate.pendingImports(heir)).get(key).from.case).toBe(id),
      'environments/*/history/*.json': async (_, environment) => {
        const { lastCheck } = await store.checkpoints.read(environment);
        expect(await store.history.checks(environment, lastCheck.number, 1)).toMatchObject([{ id: lastCheck.id }]);
      },
      'environments/*/locks/*.json': async (_, environment) =>
        expect((await store.lockNotes.latest(environment))[0].who).toMatch(/@worker$/),
      'revisions/*': async (_, name) =>
        expect((await store.checkpoints.revisions()).get(name.replace(/^\d+\./, ''))).toContain(name),
      'failing-channels/*': async (_, name) => expect(await store.outbox.failingChannels()).toContain(name),
      'console.key': async (key) => expect(await store.consoleKey()).toEqual(new Map(files).get(key)),
      'access.json': async () => expect([...(await store.access.read()).keys()]).toContain('vanished'),
      'people/*.json': async (key) => expect(await store.people.nameOf(await documentAt(key))).toBe('ada@example.com'),
      'roots/*.json': async (key) => expect((await documentAt(key)).directories).toEqual(['envs/a']),
      'prices/*.json': async (_, key) => expect(await store.estate.prices.read(key)).toBeDefined(),
    };

    /** Text for people, evidence that nothing reads again, and what workers write again if they cannot read it. */
    const UNREAD =
      /\/(?:\w[\w-]*\.(?:txt|md|patch)|whatif\.json)$|\/(?:fixes|previews)\/.*\/plan\.json$|^limits\/|^index-changes$/;

    const patternOf = (format) => new RegExp(`^${format.replaceAll('.', '\\.').replaceAll('*', '([^/]+)')}$`);

    // A release has only the formats of its day. The current recording must have them all.
    const formatsToOpen = Object.keys(FORMATS).filter(
      (format) => recording === CURRENT || files.some(([key]) => patternOf(format).test(key)),
    );

    // If one fails, this build cannot read a store that is in use. Read the old form too, or raise its formatVersion.
    test.each(formatsToOpen)('the recorded %s opens', async (format) => {
      const found = files.flatMap(([key]) => [patternOf(format).exec(key) ?? []].filter((match) => match.length));
      expect(found).not.toEqual([]);
      for (const [key, ...names] of found) await FORMATS[format](key, ...names);
    });

    test("every format that the sample has, and every one in the manual's layout, is opened above", () => {
      const patterns = [...Object.keys(FORMATS).map(patternOf), UNREAD];
      expect(files.map(([key]) => key).filter((key) => !patterns.some((pattern) => pattern.test(key)))).toEqual([]);
      const layout = readFileSync(packageFile('docs/reference/store.md'), 'utf8').split('## Layout')[1];
      const documented = [...layout.matchAll(/^\| `([^`]+)`/gm)].map(([, path]) => path.replace(/\b[A-Z]+\b/g, '*'));
      expect(documented.length).toBeGreaterThan(10);
      expect(documented.filter((path) => !Object.keys(FORMATS).some((format) => format.startsWith(path)))).toEqual([]);
    });

    test('reading every document changes no file', async () => {
      const documents = new Documents(store.blobs);
      for (const [key] of files.filter(([key]) => kindOf(key))) await documents.require(key);
      const now = readdirSync(config.store, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
      expect(now).toHaveLength(files.length);
      expect(files.filter(([key, bytes]) => !readFileSync(join(config.store, key)).equals(bytes))).toEqual([]);
    });

    test('it has an encrypted plan, and no path of the machine that recorded it', () => {
      const text = files.map(([, bytes]) => bytes.toString('latin1')).join('\n');
      expect(text).toContain('driftwarden-encrypted 1 ');
      expect(text.match(/\/(?:tmp|root|home|Users|private)\/\S{0,40}/g)).toBeNull();
    });

    test(
      'after the strictest retention, every case is still shown and rolled back as before',
      inOwnCopy(async () => {
        const cases = [];
        for (const environment of await store.environments()) {
          const ended = (await store.blobs.list(`environments/${environment}/cases`)).map((name) => name.slice(0, -5));
          const open = (await store.checkpoints.read(environment))?.cases.map(({ id }) => id) ?? [];
          cases.push(...[...ended, ...open].map((id) => [environment, id]));
        }
        const describeAll = () => Promise.all(cases.map(([environment, id]) => described(environment, id)));
        const before = await describeAll();
        const { files: removed } = await store.retention.prune(
          { plans: DAY, checks: DAY, caches: DAY },
          { now: Date.now() + 2 * DAY },
        );
        expect(removed.map(({ key }) => key).join()).toMatch(/checks\/[^,]*report\.json/);
        expect(await describeAll()).toEqual(before);
      }),
    );
  },
);
