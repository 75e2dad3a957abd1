import { readFileSync } from 'node:fs';
import { azureRetailPrices } from '../../sandbox/prices/azure.js';
import { PriceServer } from '../../sandbox/prices/server.js';
import { addedSpend } from '../../src/domain/fixes/spend.js';
import { totalCost } from '../../src/domain/price/cost.js';
import { DAY, instant } from '../../src/domain/time.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { AwsClients } from '../../src/modules/clouds/aws/clients.js';
import { AwsPriceList } from '../../src/modules/clouds/aws/prices/list.js';
import { AzurePriceList } from '../../src/modules/clouds/azure/prices/list.js';
import { analyseComparison, comparisonOfWhatIf } from '../../src/modules/engines/bicep/rules/comparison.js';
import { readWhatIf } from '../../src/modules/engines/bicep/run/read-whatif.js';
import { costLines, totalCostLines } from '../../src/report/cost.js';
import { painter } from '../../src/report/style.js';
import { withCosts } from '../../src/services/check/enrich/pricing.js';
import { inGroup } from '../support/activity.js';
import { entry, opened, reportOf } from '../support/plans.js';
import { change, whatIf } from '../support/whatif.js';

const ORPHANS = JSON.parse(readFileSync(packageFile('test/fixtures/azure-orphans/plan.json'), 'utf8'));
const DEFENDER = 'azurerm_security_center_subscription_pricing';
const location = 'centralus';
const plain = painter(false);

let server;
let stored;
beforeEach(async () => {
  server = await PriceServer.start();
  stored = new Map();
});
afterEach(() => server.stop());

const cache = {
  read: async (key) => stored.get(key),
  write: async (key, document) => void stored.set(key, JSON.parse(JSON.stringify(document))),
};

function listsFor({ cloud = 'public', store = cache, regions = ['us-east-1'] } = {}) {
  const env = { AWS_ENDPOINT_URL: server.endpoint, AWS_ACCESS_KEY_ID: 'test', AWS_SECRET_ACCESS_KEY: 'test' };
  return [
    new AzurePriceList({ url: server.azureUrl, cloud }, store, {}),
    new AwsPriceList(new AwsClients({ regions }, env), store),
  ];
}

function priced(parts, { lists = listsFor(), signal = new AbortController().signal, deadline = undefined } = {}) {
  const { index, redactor } = opened(parts);
  return withCosts(reportOf(parts).findings, index, redactor, lists, signal, deadline);
}

const planWith = (...resource_changes) => ({ resource_changes });
const costOf = async (change, options?) => (await priced(planWith(change), options))[0].cost;
const destroy = (type, live, name = 'a') => entry(`${type}.${name}`, ['delete'], live, null);
const create = (type, code, change = {}) => entry(`${type}.a`, ['create'], null, code, { change });
const update = (type, live, code, change = {}) =>
  entry(`${type}.a`, ['update'], live, { ...live, ...code }, { change });

const osDisk = [{ storage_account_type: 'Premium_LRS', disk_size_gb: 30 }];
const machine = { location, size: 'Standard_D2s_v5', os_disk: osDisk };
const registry = destroy('azurerm_container_registry', { location, sku: 'Basic' });
const instance = { instance_type: 'm5.4xlarge', root_block_device: [{ volume_type: 'gp3', volume_size: 10 }] };
const resize = update('aws_instance', instance, { instance_type: 't3.micro' });

describe('the azure-orphans plan', () => {
  test('prices Free to Standard, and what each destroy saves', async () => {
    const findings = await priced(ORPHANS);
    const summary = ({ address, cost: { status, applyCode, perUnit } }) =>
      `${address.replace(DEFENDER, 'plan')} ${status} ${perUnit ? `${perUnit.applyCode} per ${perUnit.unit}` : applyCode}`;
    expect(findings.filter(({ cost }) => cost).map(summary)).toEqual([
      'azurerm_container_registry.lab priced -5.48',
      'azurerm_nat_gateway.lab partial -36.5',
      'azurerm_public_ip.lab_nat priced -4.38',
      'plan.ai unit-price 0.0009 per 1,000 tokens',
      'plan.arm priced 5.84',
      'plan.cloud_posture unit-price 5.84 per billable resource a month',
      'plan.containers unit-price 7.3 per vCore a month',
      'plan.key_vault unit-price 0.292 per vault a month',
      'plan.servers unit-price 15.33 per server a month',
      'plan.storage unit-price 10.95 per storage account a month',
      'azurerm_sentinel_log_analytics_workspace_onboarding.staging not-priced null',
    ]);
    const lines = (name) => costLines(findings.find(({ address }) => address.endsWith(name)).cost, plain);
    expect(lines('.servers')).toEqual([
      'cost: keep live -$15.33, apply the code +$15.33 per server a month',
      '  live  Defender plan: free (Free tier)',
      '  code  Defender for Servers, Standard P2: $15.33 per server a month',
    ]);
    expect(lines('nat_gateway.lab')).toEqual([
      'cost: keep live +$36.50, apply the code -$36.50 a month, not counting the parts that have no total',
      '  live  NAT gateway: $36.50 a month',
      '  live  data processed: $0.04 per GB',
    ]);
    expect(totalCostLines(totalCost(findings), plain)).toEqual([
      'Cost at list prices: keep live +$40.52, apply the code -$40.52 a month, over 4 findings',
      '  not counted: parts of 1 finding, 6 findings with only a unit price, 1 finding not priced',
    ]);
  });

  test('completes with no price service, and shows no 0', async () => {
    const lists = listsFor();
    server.stop();
    const findings = await priced(ORPHANS, { lists });
    expect(totalCost(findings)).toMatchObject({ keepLive: null, applyCode: null, priced: 0, notPriced: 11 });
    expect(costLines(findings[0].cost, plain)).toEqual([
      expect.stringMatching(/^cost not priced: Azure Retail Prices could not be read: .*ECONNREFUSED/),
    ]);
  });
});

describe('what a resource costs a month', () => {
  const disk = (storage_account_type, disk_size_gb, more = {}) => ({
    location,
    storage_account_type,
    disk_size_gb,
    ...more,
  });
  const postgres = { location, sku_name: 'GP_Standard_D4ds_v5', storage_mb: 32768 };
  const scaleSet = { location, instances: 3, os_disk: osDisk };
  const rds = { instance_class: 'db.m5.large', engine: 'postgres', storage_type: 'gp3', allocated_storage: 100 };

  test.each([
    ['azurerm_linux_virtual_machine', machine, 73 + 5],
    ['azurerm_linux_virtual_machine', { ...machine, location: 'West Europe' }, 85.8],
    ['azurerm_linux_virtual_machine', { ...machine, priority: 'Spot' }, 7.3 + 5],
    ['azurerm_linux_virtual_machine', { ...machine, os_disk: [{ diff_disk_settings: [{ option: 'Local' }] }] }, 73],
    ['azurerm_windows_virtual_machine', machine, 146 + 5],
    ['azurerm_windows_virtual_machine', { ...machine, license_type: 'Windows_Server' }, 73 + 5],
    [
      'azurerm_virtual_machine',
      {
        location,
        vm_size: 'Standard_D8s_v5',
        storage_os_disk: [{ os_type: 'Windows', managed_disk_type: 'Standard_LRS', disk_size_gb: 127 }],
      },
      584 + 6,
    ],
    [
      'azurerm_linux_virtual_machine_scale_set',
      { ...scaleSet, sku: 'Standard_D2s_v5', data_disk: [disk('StandardSSD_LRS', 128)] },
      3 * (73 + 5 + 10),
    ],
    [
      'azurerm_orchestrated_virtual_machine_scale_set',
      { ...scaleSet, sku_name: 'Standard_D2s_v5', os_profile: [{ windows_configuration: [{}] }] },
      3 * (146 + 5),
    ],
    ['azurerm_managed_disk', disk('Premium_LRS', 128), 20],
    ['azurerm_managed_disk', disk('Premium_LRS', 129), 36],
    ['azurerm_managed_disk', disk('Premium_LRS', 128, { tier: 'P30' }), 130],
    ['azurerm_managed_disk', disk('Premium_ZRS', 100), 30],
    ['azurerm_managed_disk', disk('Standard_LRS', 1), 1.5],
    ['azurerm_managed_disk', disk('PremiumV2_LRS', 100, { disk_iops_read_write: 4000 }), 7.3 + 7.3],
    [
      'azurerm_managed_disk',
      disk('UltraSSD_LRS', 100, { disk_iops_read_write: 1000, disk_mbps_read_write: 10 }),
      18.69 + 73 + 7.3,
    ],
    ['azurerm_postgresql_flexible_server', postgres, 292 + 4],
    ['azurerm_postgresql_flexible_server', { ...postgres, high_availability: [{ mode: 'ZoneRedundant' }] }, 592],
    ['azurerm_postgresql_flexible_server', { ...postgres, sku_name: 'B_Standard_B1ms' }, 14.6 + 4],
    [
      'azurerm_mysql_flexible_server',
      { location, sku_name: 'GP_Standard_D2ds_v4', storage: [{ size_gb: 100, iops: 700 }] },
      131.4 + 12 + 5,
    ],
    ['azurerm_container_registry', { location, sku: 'Premium', georeplications: [{ location: 'eastus' }] }, 109.5],
    ['azurerm_public_ip', { location, sku: 'Basic', allocation_method: 'Dynamic' }, 2.19],
    ['azurerm_nat_gateway', { location: 'usgovvirginia' }, 45.63],
    ['aws_instance', instance, 584 + 0.9],
    ['aws_instance', { ...instance, get_password_data: true }, 1168 + 0.9],
    ['aws_instance', { ...instance, tenancy: 'dedicated' }, 876 + 0.9],
    ['aws_instance', { instance_type: 't3.micro', arn: 'arn:aws:ec2:eu-west-1:1:instance/i-1' }, 8.03],
    [
      'aws_instance',
      {
        instance_type: 't3.micro',
        ebs_block_device: [true, false].map((own) => ({
          volume_type: 'gp2',
          volume_size: 10,
          delete_on_termination: own,
        })),
      },
      7.3 + 1.1,
    ],
    ['aws_ebs_volume', { type: 'gp3', size: 100, iops: 4000, throughput: 225 }, 9 + 6 + 5],
    ['aws_ebs_volume', { type: 'gp2', size: 100, iops: 300, availability_zone: 'eu-west-1b' }, 12.1],
    ['aws_ebs_volume', { type: 'io2', size: 100, iops: 40_000 }, 13 + 2240 + 400],
    ['aws_db_instance', rds, 146 + 10],
    ['aws_db_instance', { ...rds, multi_az: true }, 312],
    ['aws_db_instance', { ...rds, allocated_storage: 400, iops: 13_000, storage_throughput: 600 }, 146 + 40 + 30 + 9],
    ['aws_db_instance', { ...rds, engine: 'sqlserver-se', license_model: 'license-included' }, 730 + 10],
    ['aws_rds_cluster_instance', { instance_class: 'db.r6g.large', engine: 'aurora-postgresql' }, 219],
    ['aws_nat_gateway', { id: 'nat-1' }, 36.5],
    ['aws_eip', { region: 'eu-west-1' }, 4.82],
  ])('%s %j', async (type, values, monthly) => {
    const amount = expect.closeTo(monthly, 2);
    expect(await costOf(destroy(type, values))).toMatchObject({ live: amount, code: 0, keepLive: amount });
  });

  test.each([
    [{ sku_name: 'S1', max_size_gb: 300 }, 29.2 + 10],
    [{ sku_name: 'GP_Gen5_2', max_size_gb: 50 }, 219 + 160.6 + 5],
    [{ sku_name: 'GP_Gen5_2', max_size_gb: 40, license_type: 'BasePrice', zone_redundant: true }, 219 + 146 + 10],
    [{ sku_name: 'GP_S_Gen5_2', max_size_gb: 50 }, 5],
  ])('a SQL database, in the region of its server: %j', async (values, monthly) => {
    const host = { id: '/servers/one', location };
    const [{ cost }] = await priced(
      planWith(
        destroy('azurerm_mssql_database', { server_id: host.id, ...values }),
        entry('azurerm_mssql_server.a', ['no-op'], host, host),
      ),
    );
    expect(cost.keepLive).toBeCloseTo(monthly, 2);
  });

  test.each([
    ['aws_ecr_repository', { name: 'app' }, 'GB a month', 0.11],
    ['aws_rds_cluster_instance', { instance_class: 'db.serverless', engine: 'aurora-postgresql' }, 'ACU a month', 94.9],
  ])('%s has only a unit price', async (type, values, unit, keepLive) => {
    const cost = await costOf(destroy(type, values));
    expect(cost).toMatchObject({ status: 'unit-price', live: null, keepLive: null, perUnit: { unit, keepLive } });
  });

  test.each(
    `AI Api/P1 Api/P5 AppServices Arm Arm/PerApiCall CloudPosture ContainerRegistry Containers CosmosDbs Dns KeyVaults
    KeyVaults/PerTransaction KubernetesService OpenSourceRelationalDatabases SqlServers SqlServerVirtualMachines
    StorageAccounts StorageAccounts/PerStorageAccount StorageAccounts/PerTransaction VirtualMachines`.split(/\s+/),
  )('the Defender plan %s has a price', async (name) => {
    const [resource_type, subplan = ''] = name.split('/');
    const { parts } = await costOf(create(DEFENDER, { tier: 'Standard', resource_type, subplan }));
    expect(Math.min(...parts.map(({ unitPrice }) => unitPrice))).toBeGreaterThan(0);
    expect(parts).not.toEqual([]);
  });
});

describe('the difference', () => {
  test('goes both ways, and says what is assumed', async () => {
    const cost = await costOf(resize);
    expect(cost).toMatchObject({ status: 'priced', live: 584.9, code: 8.2, keepLive: 576.7, applyCode: -576.7 });
    expect(costLines(cost, plain)).toEqual([
      'cost: keep live +$576.70, apply the code -$576.70 a month',
      '  live  m5.4xlarge: $584.00 a month',
      '  code  t3.micro: $7.30 a month',
      '  assumes Linux, on demand',
    ]);
  });

  test('is per unit between two subplans, and by the cloud', async () => {
    const change = update(DEFENDER, { tier: 'Standard', subplan: 'P2' }, { subplan: 'P1' });
    const costIn = (cloud) => costOf(change, { lists: listsFor({ cloud }) });
    expect((await costIn('public')).perUnit).toEqual({ unit: 'server a month', keepLive: 10.22, applyCode: -10.22 });
    expect((await costIn('usgovernment')).perUnit.keepLive).toBe(12.775);
    expect((await costIn('china')).note).toBe('Azure Retail Prices does not list Azure China');
  });

  test('leaves an item out of both sides when one is unknown', async () => {
    const unknown = { after_unknown: { root_block_device: true, tenancy: true } };
    const code = { instance_type: 't3.micro' };
    const cost = await costOf(entry('aws_instance.a', ['delete', 'create'], instance, code, { change: unknown }));
    expect(cost).toMatchObject({ status: 'partial', live: 584.9, code: null, applyCode: -576.7 });
    expect(cost.note).toBe('assumes Linux, on demand; the default for tenancy');
  });

  test.each([
    update('aws_instance', instance, { user_data: 'new' }),
    update('aws_instance', instance, { user_data: 'new' }, { before_sensitive: { instance_type: true } }),
    update(
      'azurerm_managed_disk',
      { location, storage_account_type: 'Premium_LRS', disk_size_gb: 100 },
      { disk_size_gb: 128 },
    ),
    update('aws_s3_bucket', { tags: {} }, { tags: { team: 'a' } }),
  ])('is unchanged, with no lookup: $address %#', async (change) => {
    const findings = await priced(planWith(change));
    expect(costLines(findings[0].cost, plain)).toEqual(['cost unchanged']);
    expect([totalCost(findings), server.requests]).toEqual([undefined, []]);
  });

  test.each([
    [update('aws_instance', instance, { instance_type: 'z9.huge' }), 'the price list has no such meter'],
    [update('aws_instance', instance, { monitoring: true }), 'it can move the bill, and has no price rule'],
    [
      update('aws_instance', instance, { instance_type: null }, { after_unknown: { instance_type: true } }),
      'instance_type is known only after an apply',
    ],
    [
      update('aws_ebs_volume', { type: 'gp2', size: 10 }, { size: 20 }, { after_sensitive: { size: true } }),
      'size is sensitive',
    ],
    [destroy('aws_eip', { region: 'cn-north-1' }), 'cn-north-1 is not a commercial AWS region'],
    [destroy('aws_lb', { name: 'a' }), 'aws_lb has no price rule'],
    [destroy('google_compute_instance', { name: 'a' }), 'its provider has no price list here'],
    [create(DEFENDER, { tier: 'Standard', subplan: 'P9' }), 'the Defender plan VirtualMachines P9 has no price rule'],
    [
      destroy('azurerm_mssql_database', { server_id: '/elsewhere', sku_name: 'S1' }),
      'its server, which has the location, is not in this root',
    ],
  ])('is not priced, and never 0: %#', async (change, note) => {
    expect(await costOf(change)).toMatchObject({ status: 'not-priced', keepLive: null, applyCode: null, note });
  });

  test('does not guess among several regions', async () => {
    const cost = await costOf(resize, { lists: listsFor({ regions: ['us-east-1', 'eu-west-1'] }) });
    expect(cost.note).toBe('its region is not in the plan');
  });

  test('is absent where nothing can cost', async () => {
    const findings = await priced(
      planWith(
        destroy('aws_iam_role', { name: 'a' }),
        destroy('aws_security_group', { name: 'a' }),
        destroy('random_id', { id: 'a' }),
        entry('aws_instance.a', ['forget'], instance, null),
      ),
    );
    expect(findings.map(({ cost }) => cost)).toEqual([undefined, undefined, undefined, undefined]);
  });
});

describe('what is sent', () => {
  test('holds no secret, nor a copy of one', async () => {
    const secret = 'hunter2-secret';
    const findings = await priced(
      planWith(
        create('aws_instance', { instance_type: secret }, { after_sensitive: { instance_type: true } }),
        create('azurerm_linux_virtual_machine', { ...machine, size: `Standard_${secret}` }),
      ),
    );
    expect(findings.map(({ cost }) => cost.parts[0].note)).toEqual(['instance_type is sensitive', 'size is sensitive']);
    expect(JSON.stringify([findings, server.requests, [...stored]])).not.toContain(secret);
  });

  test('keeps a value as text in the filter', async () => {
    const size = "x' or armSkuName eq 'Standard_D2s_v5&$top=1#";
    const { parts } = await costOf(destroy('azurerm_linux_virtual_machine', { ...machine, size }));
    expect(parts[0].note).toBe('the price list has no such meter');
    expect(server.requests.join()).toContain("armSkuName eq 'x'' or armSkuName eq ''Standard_D2s_v5&$top=1#' and");
  });

  test('asks once for like resources, and follows every page', async () => {
    const machines = ['a', 'b', 'c'].map((name) => destroy('azurerm_linux_virtual_machine', machine, name));
    const findings = await priced(planWith(...machines, destroy('aws_nat_gateway', { id: 'nat-1' })));
    expect(totalCost(findings).keepLive).toBe(3 * 78 + 36.5);
    expect(new Set(server.requests).size).toBe(server.requests.length);
    expect(server.requests.filter((request) => /\$skip|NextToken/.test(request))).toHaveLength(2);
  });
});

describe('the cache', () => {
  const age = (by) => stored.forEach((document) => (document.fetchedAt = instant(Date.now() - by)));

  test('serves for a day, under keys that a store accepts', async () => {
    const first = await priced(planWith(registry, resize));
    server.requests.length = 0;
    expect(await priced(planWith(registry, resize))).toEqual(first);
    expect(server.requests).toEqual([]);
    expect([...stored.keys()].join(' ')).toMatch(/^(?:\w[\w.-]* ?){4}$/);
    age(DAY + 1);
    expect((await costOf(registry)).stale).toBeUndefined();
    expect(server.requests).toHaveLength(1);
  });

  test('stands in, with its date, when the service is down', async () => {
    await costOf(registry);
    stored.forEach((document) => (document.fetchedAt = '2020-03-04T05:06:07.000Z'));
    server.override = () => [403, {}];
    const cost = await costOf(registry);
    expect(cost).toMatchObject({ status: 'priced', keepLive: 5.48, stale: true });
    const label = '  prices are from 2020-03-04 05:06:07 UTC: the price service did not answer';
    expect([costLines(cost, plain).at(-1), totalCostLines(totalCost([{ cost }]), plain).at(-1)]).toEqual([
      label,
      label,
    ]);
  });

  test.each([
    ['fails', () => Promise.reject(new Error('disk full'))],
    ['holds something else', async () => ({ formatVersion: 1, fetchedAt: instant(Date.now()), rates: [7] })],
  ])('costs no price when it %s', async (_name, operation) => {
    const lists = listsFor({ store: { read: operation, write: operation } });
    expect((await costOf(registry, { lists })).keepLive).toBe(5.48);
  });
});

describe('a service in trouble', () => {
  test('is asked again after a 429', async () => {
    server.override = () => (server.requests.length === 1 ? [429, {}] : undefined);
    expect((await costOf(registry)).keepLive).toBe(5.48);
  });

  test.each([
    [[429, {}, { 'retry-after': '60' }], 'it kept throttling the lookups'],
    [[200, { Items: 'none' }], 'its answer is not a page of prices'],
    [[302, {}, { location: '/elsewhere' }], 'HTTP 302'],
  ])('is given up on at its first failure: %j', async (answer, reason) => {
    server.override = () => answer;
    const [{ cost }] = await priced(ORPHANS);
    expect(cost.note).toBe(`Azure Retail Prices could not be read: ${reason}`);
    expect(server.requests).toHaveLength(4);
  });

  test('is still used after it refuses one query', async () => {
    server.override = (url) => (url.search.includes('Registry') ? [400, {}] : undefined);
    expect(totalCost(await priced(ORPHANS))).toMatchObject({ priced: 2, unitPriced: 6, notPriced: 2 });
  });

  test('is not followed to another origin', async () => {
    const other = await PriceServer.start();
    server.override = (url) => [200, { ...azureRetailPrices(url)[1], NextPageLink: other.azureUrl }];
    const { note } = await costOf(registry).finally(() => other.stop());
    expect([note, other.requests]).toEqual([expect.stringContaining('its next page is on another host'), []]);
  });

  test('names the permission that AWS wants', async () => {
    server.override = () => [400, { __type: 'AccessDeniedException', message: 'no' }];
    expect((await costOf(resize)).note).toContain('allow pricing:GetProducts');
  });

  test('holds a check only until the deadline', async () => {
    server.override = () => 'hang';
    const findings = await priced(planWith(registry, resize), { deadline: 100 });
    expect(findings.map(({ cost }) => cost.note)).toEqual([
      'the AWS Price List did not answer in time',
      'Azure Retail Prices did not answer in time',
    ]);
  });

  test('does not hold a cancelled check', async () => {
    const cancel = new AbortController();
    server.override = () => (cancel.abort(new Error('cancelled')), 'hang');
    await expect(priced(planWith(registry, resize), { signal: cancel.signal })).rejects.toThrow('cancelled');
  });
});

test('with prices turned off, a new size is still an amount to accept, and a new tag is not', async () => {
  const live = { instance_type: 't3.micro', tags: { size: 'small' } };
  const spendOf = async (code) =>
    addedSpend(await priced(planWith(update('aws_instance', live, code)), { lists: [] }), 'applyCode', CLOUD_RULES);
  expect(await spendOf({ instance_type: 'm7i.metal-48xl' })).toBe('an amount that is not priced for aws_instance.a');
  expect(await spendOf({ tags: { size: 'huge' } })).toBeUndefined();
});

describe("a what-if's finding", () => {
  const armCost = async (type, before, after) => {
    const changeType = before ? 'Modify' : 'Create';
    const result = whatIf([change(changeType, inGroup(`${type}/VirtualMachines`), { before, after })]);
    const { report, index, redactor } = analyseComparison(
      comparisonOfWhatIf(readWhatIf(result, ''), { now: instant(0) }),
      String,
    );
    return (await withCosts(report.findings, index, redactor, listsFor(), new AbortController().signal))[0].cost;
  };
  const sized = (vmSize, storageProfile?) => ({
    location,
    properties: { hardwareProfile: { vmSize }, storageProfile },
  });
  const linux = { osDisk: { osType: 'Linux', diskSizeGB: 30, managedDisk: { storageAccountType: 'Premium_LRS' } } };
  const ip = { location, sku: { name: 'Standard' }, properties: { publicIPAllocationMethod: 'Static' } };
  const disk = (diskSizeGB) => ({ location, sku: { name: 'Premium_LRS' }, properties: { diskSizeGB } });
  const plan = (pricingTier) => ({ name: 'Arm', properties: { pricingTier } });

  test.each([
    [
      'Compute/virtualMachines',
      sized('Standard_D8s_v5', linux),
      sized('Standard_D2s_v5'),
      update('azurerm_linux_virtual_machine', { ...machine, size: 'Standard_D8s_v5' }, machine),
    ],
    [
      'Compute/disks',
      disk(30),
      disk(128),
      update('azurerm_managed_disk', { location, ...osDisk[0] }, { disk_size_gb: 128 }),
    ],
    [
      'ContainerRegistry/registries',
      null,
      { location, sku: { name: 'Basic' } },
      create('azurerm_container_registry', { location, sku: 'Basic' }),
    ],
    ['Network/natGateways', null, { location }, create('azurerm_nat_gateway', { location })],
    [
      'Network/publicIPAddresses',
      null,
      ip,
      create('azurerm_public_ip', { location, sku: 'Standard', allocation_method: 'Static' }),
    ],
    ['Security/pricings', plan('Free'), plan('Standard'), create(DEFENDER, { tier: 'Standard', resource_type: 'Arm' })],
  ])('of %s costs what the same change does in a plan', async (type, before, after, twin) => {
    const { applyCode } = await costOf(twin);
    expect([(await armCost(type, before, after)).applyCode, Math.abs(applyCode) > 0]).toEqual([applyCode, true]);
  });

  test.each([
    ['Web/serverfarms', { name: 'P1v3' }, { name: 'P2v3' }, 'not-priced'],
    ['Storage/storageAccounts', { name: 'Standard_LRS' }, { name: 'Standard_GRS' }, 'not-priced'],
    ['Web/serverfarms', { name: 'P1v3', tier: 'PremiumV3' }, { name: 'P1v3' }, undefined],
  ])('of %s, from %j to %j, has the cost %s', async (type, live, code, status) => {
    expect((await armCost(type, { location, sku: live }, { location, sku: code }))?.status).toBe(status);
  });

  test('is not priced from an expression', async () => {
    const cost = await armCost('ContainerRegistry/registries', null, {
      location,
      sku: { name: "[reference('a').sku]" },
    });
    expect(cost).toMatchObject({ status: 'not-priced', applyCode: null });
  });
});
