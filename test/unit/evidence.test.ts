import { trackedIn } from '../../src/domain/estate/tracked.js';
import { hides, ignoringIn } from '../../src/domain/proof/approved-values.js';
import { correctOutcomes, destructionsIn } from '../../src/domain/proof/destruction.js';
import { hasGeneratedId } from '../../src/domain/proof/object-ids.js';
import {
  isSameState,
  liveObjects,
  lossesBetween,
  needsExplaining,
  refreshedObject,
} from '../../src/domain/proof/objects.js';
import { FindingOutcomes } from '../../src/domain/proof/outcomes.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { at } from '../support/events.js';
import { edited, entry, findingOf, keyedHash, opened, planOf, rule } from '../support/plans.js';
import { reconcile, seen } from '../support/reconcile.js';

const settled = (objects) => ({
  resource_changes: Object.entries(objects).map(([address, values]) => entry(address, ['no-op'], values, values)),
});
const objectsOf = (parts) =>
  trackedIn(planOf(parts)).map((resource) => refreshedObject(resource, resource.address, keyedHash, CLOUD_RULES));

describe('two plans of one state', () => {
  const ARM = '/subscriptions/s/resourceGroups/G';
  test.each([
    ['a new id', { 'x.a': { id: '1' } }, settled({ 'x.a': { id: '2' } }), ['x.a replaced']],
    ['no object', { 'x.a': { id: '1' } }, {}, ['x.a left']],
    ['a removed block', { 'module.old.x.a': { id: '1' } }, {}, ['module.old.x.a forgotten']],
    ['a move', { 'x.a': { id: '1' } }, settled({ 'x.b[0]': { id: '1' } }), []],
    ['a swap', { 'x.a': { id: '1' }, 'x.b': { id: '2' } }, settled({ 'x.a': { id: '2' }, 'x.b': { id: '1' } }), []],
    [
      'a move to another type',
      { 'aws_s3_bucket_object.a': { id: 'k' } },
      settled({ 'aws_s3_object.a': { id: 'k' } }),
      [],
    ],
    [
      "a bucket's id on a new setting",
      { 'aws_s3_bucket.a': { id: 'b' } },
      settled({ 'aws_s3_bucket_acl.a': { id: 'b' } }),
      ['aws_s3_bucket.a left'],
    ],
    [
      'one of two with the same id gone',
      { 'x.a': { id: '1' }, 'x.b': { id: '1' } },
      settled({ 'x.b': { id: '1' } }),
      ['x.a left'],
    ],
    [
      'a role made again under its name',
      { 'x.a': { id: 'r', unique_id: 'A' } },
      settled({ 'x.a': { id: 'r', unique_id: 'B' } }),
      ['x.a replaced'],
    ],
    [
      'a user that is renamed',
      { 'x.a': { id: 'r', unique_id: 'A' } },
      settled({ 'x.a': { id: 's', unique_id: 'A' } }),
      [],
    ],
    ['an id that the provider now fills in', { 'x.a': { id: 'r' } }, settled({ 'x.a': { id: 'r', guid: 'A' } }), []],
    [
      'a new version of a secret',
      { 'x.a': { id: 'v/1', versionless_id: 'v' } },
      settled({ 'x.a': { id: 'v/2', versionless_id: 'v' } }),
      [],
    ],
    ['an ARM id in another case', { 'x.a': { id: ARM } }, settled({ 'x.a': { id: ARM.toLowerCase() } }), []],
    [
      "a database's new form of id",
      { 'aws_db_instance.a': { id: 'db', resource_id: 'db-X' } },
      settled({ 'aws_db_instance.a': { id: 'db-X', resource_id: 'db-X' } }),
      [],
    ],
    [
      'an id that only the refresh changed',
      { 'x.a': { id: '1' } },
      edited('x.a', { state: { id: '1' }, live: { id: '2' } }),
      [],
    ],
    [
      'a deletion by hand',
      { 'x.a': { id: '1' } },
      {
        resource_changes: [entry('x.a', ['create'], null, {})],
        resource_drift: [entry('x.a', ['delete'], { id: '1' }, null)],
      },
      ['x.a deleted-live'],
    ],
  ])('with %s', (_, earlier, later, expected) => {
    const list = {
      checkId: 'k',
      stateKey: 's',
      lineage: 'l',
      serial: 1,
      objects: liveObjects(objectsOf(settled(earlier))),
    };
    const losses = lossesBetween(list, objectsOf(later), ['module.old'], CLOUD_RULES);
    expect(losses.map(({ address, how }) => `${address} ${how}`)).toEqual(expected);
  });

  test('show a file as replaced when another has its name, at whatever address', () => {
    const fileAt = (address, id) =>
      objectsOf(settled({ [address]: { id, filename: '/a' } })).map((object) => ({
        ...object,
        whereabouts: { file: '/a' },
      }));
    const list = {
      checkId: 'k',
      stateKey: 's',
      lineage: 'l',
      serial: 1,
      objects: liveObjects(fileAt('local_file.a', '1')),
    };
    expect(lossesBetween(list, fileAt('local_file.b', '2'), [], CLOUD_RULES)).toMatchObject([
      { how: 'replaced', isGone: true },
    ]);
  });

  test('keep no id in clear', () => {
    expect(JSON.stringify(objectsOf(settled({ 'x.a': { id: 'canary' } })))).not.toContain('canary');
  });

  test.each([
    ['aws_db_instance', 'replaced', false, true],
    ['aws_lambda_layer_version', 'replaced', false, false],
    ['aws_lambda_layer_version', 'replaced', true, true],
    ['aws_db_instance', 'forgotten', false, false],
    ['aws_db_instance', 'forgotten', true, true],
    ['aws_db_instance', 'deleted-live', true, false],
  ])('%s %s, with a reconcile open: %s, needs explaining: %s', (type, how, isReconciling, expected) => {
    expect(needsExplaining({ type, how } as never, isReconciling, CLOUD_RULES)).toBe(expected);
  });
});

test.each([
  ['lost and applied afresh', ['k', 'a'], ['k', 'b'], false],
  ['lost', ['k', 'a'], ['k', null], false],
  ['migrated', ['k', 'a'], ['j', 'a'], true],
  ['first applied', ['k', null], ['k', 'a'], true],
  ['encrypted, under another key', ['k', null], ['j', null], false],
])('a state that is %s', (_, [key, lineage], [laterKey, laterLineage], expected) => {
  expect(isSameState({ stateKey: key, lineage, backend: 's3' }, { stateKey: laterKey, lineage: laterLineage })).toBe(
    expected,
  );
});

test.each([
  [{ id: 'i-0123456789abcdef0' }, true],
  [{ id: '0a4af4eb-96e4-5f30-2ecb-d4bc46676049' }, true],
  [{ id: 'app', unique_id: 'AROA' }, true],
  [{ id: 'logs-12345678', bucket: 'logs-12345678' }, false],
  [{ id: '/subscriptions/0a4af4eb-96e4-5f30-2ecb-d4bc46676049/resourceGroups/g' }, false],
])('a replacement of %j is sure to show in its ids: %s', (values, expected) => {
  expect(hasGeneratedId('x', values, CLOUD_RULES)).toBe(expected);
});

describe('ignore_changes', () => {
  test.each([
    ['all', ['size'], true],
    ['tags', ['tags', 'Owner'], true],
    ['tags["Owner"]', ['tags', 'Owner'], true],
    ['tags.Owner', ['tags'], true],
    ['tags["Made"]', ['tags', 'Owner'], false],
    ['site[0].scm', ['site', 'scm'], true],
    ['site[0].scm', ['site', 'tls'], false],
  ])('%s hides %j: %s', (attribute, keys, expected) => {
    expect(hides({ address: 'x.a', attribute, isExplained: false }, keys)).toBe(expected);
  });

  test('is explained only by a reason and an expiry that has not passed', () => {
    const own = {
      address: 'x.a',
      type: 'x',
      attribute: 'size',
      file: 'f',
      line: 1,
      reason: 'scaled',
      expires: '2999-01-01',
    };
    const entries = [own, { ...own, expires: '2001-01-01' }, { ...own, reason: null }, { ...own, attribute: 'all' }];
    expect(ignoringIn(entries, at(0), CLOUD_RULES).map(({ isExplained }) => isExplained)).toEqual([
      true,
      false,
      false,
      false,
    ]);
  });
});

describe('a finding that has left the plan', () => {
  const hotfix = edited('x.a', { state: { id: '1', size: 's' }, live: { id: '1', size: 'm' } });
  const create = (values) => ({ resource_changes: [entry('x.a', ['create'], null, values)] });
  const newRule = edited('x.a', { state: { rules: [] }, code: { rules: [rule(443, '10.0.0.0/8')] } });
  const tainted = {
    resource_changes: [entry('x.a', ['delete', 'create'], { id: 'i-12345678' }, { id: 'i-12345678' })],
  };
  const role = { id: 'r', unique_id: 'A' };
  const orphan = { resource_changes: [entry('x.a', ['delete'], role, null)] };
  const replacing = {
    resource_changes: [entry('x.a', ['delete', 'create'], { ...role, size: 's' }, { ...role, size: 'm' })],
  };
  const now = (values) => settled({ 'x.a': values });
  const ignoring = (attribute, isExplained = false) => ({ ignoring: [{ address: 'x.a', attribute, isExplained }] });

  test.each([
    ['taken into the code', hotfix, now({ id: '1', size: 'm' }), {}, ['kept']],
    ['hidden', hotfix, now({ id: '1', size: 'm' }), ignoring('all'), ['ignored']],
    ['hidden with a reason', hotfix, now({ id: '1', size: 'm' }), ignoring('size', true), ['excused']],
    ['taken in, beside another ignored value', hotfix, now({ id: '1', size: 'm' }), ignoring('tags'), ['kept']],
    ['put back', hotfix, now({ id: '1', size: 's' }), {}, ['converged']],
    ['overwritten by newer code', hotfix, now({ id: '1', size: 'huge' }), {}, ['diverged']],
    [
      "in the provider's spelling of the same code",
      hotfix,
      now({ id: '1', size: 'S' }),
      { codeMoved: false },
      ['converged'],
    ],
    [
      'edited again under an old ignore',
      hotfix,
      now({ id: '1', size: 'l' }),
      { codeMoved: false, ...ignoring('size') },
      ['diverged'],
    ],
    [
      'dropped from the code',
      hotfix,
      { resource_changes: [entry('x.a', ['delete'], { id: '1', size: 'm' }, null)] },
      {},
      ['dropped'],
    ],
    [
      'a rule that arrived',
      newRule,
      now({ rules: [rule(443, '10.0.0.0/8'), rule(80, '10.0.0.0/8')] }),
      {},
      ['converged'],
    ],
    ['a rule that arrived wider', newRule, now({ rules: [rule(443, '0.0.0.0/0')] }), {}, ['diverged']],
    [
      'created as planned, with defaults',
      create({ size: 's', zone: null }),
      now({ id: '1', size: 's', zone: 'a' }),
      {},
      ['converged'],
    ],
    [
      'created, and respelled by the provider',
      create({ port: -1 }),
      now({ id: '1', port: 0 }),
      { sameCode: ['x.a'] },
      ['converged'],
    ],
    ['created otherwise', create({ size: 's' }), now({ id: '1', size: 'huge' }), {}, ['remade']],
    ['an orphan that is declared again', orphan, now(role), {}, ['kept']],
    ['an orphan that is moved', orphan, settled({ 'x.b': role }), {}, ['kept']],
    ['an orphan destroyed, and made again under its name', orphan, now({ id: 'r', unique_id: 'B' }), {}, ['deleted']],
    ['the same, at another address', orphan, settled({ 'x.b': { id: 'r', unique_id: 'B' } }), {}, ['deleted']],
    [
      'replaced as planned, and moved',
      replacing,
      settled({ 'x.b': { id: 'r', unique_id: 'B', size: 'm' } }),
      {},
      ['converged'],
    ],
    ['untainted', tainted, now({ id: 'i-12345678' }), {}, ['kept']],
  ])('%s', (_, before, after, more, fates) => {
    const later = { plan: planOf(after), forgotten: [], codeMoved: true, ...more };
    expect(new FindingOutcomes(opened(before).index, later).of(findingOf(before), findingOf(after))).toEqual(fates);
  });
});

test('a block that the provider fills in is no part of an edit that forces a replacement', () => {
  const [state, live] = [false, true].map((fast) => ({ id: 'i-12345678', fast, credits: [{ mode: 'standard' }] }));
  const change = { change: { replace_paths: [['fast']] } };
  const plan = {
    resource_changes: [entry('x.a', ['delete', 'create'], live, { ...state, credits: [] }, change)],
    resource_drift: [entry('x.a', ['update'], state, live)],
  };
  expect(findingOf(plan, { codeUnchanged: true }).attributes.map(({ path }) => path)).toEqual(['fast']);
});

describe('an object that may be gone', () => {
  const [person, pipeline] = [false, true].map((byApply) => ({ witness: { caller: {}, byApply } }));
  const left = (fate, more = {}, finding = {}) => ({
    finding: { address: 'x.a', type: 'x', action: 'delete', ...finding },
    fates: [fate],
    ...more,
  });
  const mayBeReplaced = (more = {}) => left('converged', { mayBeReplaced: true, ...more }, { action: 'replace' });

  test.each([
    ['out of the state', left('deleted'), 'deleted', 'presumed'],
    ['that the cloud lacks', left('deleted', { isLive: false }), 'deleted', 'shown'],
    ['whose delete is logged', left('deleted', pipeline), 'deleted', 'shown'],
    ['that the cloud has', left('deleted', { isLive: true }), 'released', undefined],
    ['that lives in the state', left('deleted', {}, { type: 'random_id' }), 'deleted', 'shown'],
    ['that a destroy leaves alone', left('deleted', {}, { type: 'aws_default_route_table' }), 'deleted', 'shown'],
    ['under a removed block', left('disowned'), 'disowned', 'possible'],
    ['under a late removed block', left('disowned', { isLive: false }), 'deleted', 'shown'],
    ['whose forget was planned', left('converged', {}, { action: 'forget' }), 'converged', undefined],
    ['with a successor, that the cloud still has', left('replaced', { isLive: true }), 'released', undefined],
    ['whose id is a name', mayBeReplaced(), 'converged', 'possible'],
    ['whose id is a name, put back by a person', mayBeReplaced(person), 'converged', undefined],
    ['whose id is a name, put back by an apply', mayBeReplaced(pipeline), 'converged,replaced', 'shown'],
  ])('%s', (_, departure, fates, certainty) => {
    expect(correctOutcomes(departure as never).join()).toBe(fates);
    expect(destructionsIn([departure as never], CLOUD_RULES)[0]?.certainty).toBe(certainty);
  });
});

describe('a destroy that two people named', () => {
  const orphan = { kind: 'orphan', cause: 'orphaned', destroys: ['x.a'], destroyCount: 1 };
  const leaving = (fate, certainty?, more = {}) => {
    const destructions = certainty ? [{ key: 'x.a', wasPlanned: true, certainty, ...more }] : [];
    const departure = {
      fates: [fate],
      text: 'it left',
      byApply: false,
      noticedAt: at(0),
      wasDestructive: true,
      deleted: [],
      destructions,
    };
    return seen(orphan, { present: false, justDeparted: true, departure });
  };
  const late = (observation) => ({ ...observation, justDeparted: false });
  const named = () => {
    const run = reconcile([seen(orphan)]);
    run.approve({ path: 'apply-code' });
    run.second({ path: 'apply-code', allowDestroy: ['x.a'] });
    return run;
  };

  test.each([
    ['the log shows it late', late(leaving('deleted', 'shown')), 'verified'],
    ['the cloud turns out to have it', late(leaving('released')), 'closed'],
    ['nothing more is learned', late(leaving('deleted', 'presumed')), 'awaiting-note'],
  ])('waits for evidence, and when %s', (_, next, phase) => {
    const run = named();
    expect(run.plan(leaving('deleted', 'presumed')).phase).toBe('awaiting-note');
    expect(run.plan(next).phase).toBe(phase);
  });

  test('does not cover a second replacement that no plan showed', () => {
    expect(named().plan(leaving('replaced', 'shown', { wasPlanned: false })).phase).toBe('overtaken');
  });
});
