import { meter, type Charge, type Tariff } from '../../../../domain/price/price-list.js';
import { NotPriced, type Values } from '../../../../domain/price/values.js';
import { usageType } from './product.js';

const ENGINES = new Map<string, [databaseEngine: string, databaseEdition?: string]>([
  ['postgres', ['PostgreSQL']],
  ['mysql', ['MySQL']],
  ['mariadb', ['MariaDB']],
  ['aurora', ['Aurora MySQL']],
  ['aurora-mysql', ['Aurora MySQL']],
  ['aurora-postgresql', ['Aurora PostgreSQL']],
  ['oracle-se2', ['Oracle', 'Standard Two']],
  ['oracle-ee', ['Oracle', 'Enterprise']],
  ['sqlserver-ex', ['SQL Server', 'Express']],
  ['sqlserver-web', ['SQL Server', 'Web']],
  ['sqlserver-se', ['SQL Server', 'Standard']],
  ['sqlserver-ee', ['SQL Server', 'Enterprise']],
]);

/** Usage types, after "RDS:" and any "Multi-AZ-". */
const STORAGE: Record<string, { size: string; iops?: string; throughput?: string }> = {
  standard: { size: 'StorageUsage' },
  gp2: { size: 'GP2-Storage' },
  gp3: { size: 'GP3-Storage', iops: 'GP3-PIOPS', throughput: 'GP3-Throughput' },
  io1: { size: 'PIOPS-Storage', iops: 'PIOPS' },
  io2: { size: 'PIOPS-Storage-IO2', iops: 'IO2-PIOPS' },
};

/** From this size a gp3 volume is striped, and includes four times as much. */
const STRIPED_FROM: Record<string, number> = { Oracle: 200, 'SQL Server': Infinity };

function engineOf(values: Values): [databaseEngine: string, databaseEdition?: string] {
  const name = values.text('engine');
  const engine = ENGINES.get(name.replace(/-cdb$/, ''));
  if (!engine) throw new NotPriced(`the engine ${name} has no price rule`);
  return engine;
}

const deploymentOf = (values: Values): string => (values.orDefault.flag('multi_az') ? 'Multi-AZ' : 'Single-AZ');

function instance(values: Values, regionCode: string): Charge[] {
  const instanceType = values.text('instance_class');
  const [databaseEngine, databaseEdition] = engineOf(values);
  const query = { ServiceCode: 'AmazonRDS', regionCode, databaseEngine };
  const isAurora = databaseEngine.startsWith('Aurora');
  const assumes = isAurora && { assumes: 'Aurora Standard, not I/O-Optimized' };
  if (instanceType === 'db.serverless') {
    const serverless = meter({ ...query, productFamily: 'ServerlessV2' }, { usagetype: /ServerlessV2Usage$/ });
    return [{ name: 'Aurora Serverless v2', meter: serverless, quantity: null, per: 'ACU', ...assumes }];
  }
  const deploymentOption = deploymentOf(values);
  const ownsLicence = databaseEdition && values.text('license_model') === 'bring-your-own-license';
  const match = {
    deploymentOption,
    deploymentModel: /^(?!Custom)/,
    ...(isAurora && { usagetype: /InstanceUsage:/ }),
    ...(databaseEdition && {
      databaseEdition,
      licenseModel: ownsLicence ? 'Bring your own license' : 'License included',
    }),
  };
  const name = `${instanceType}, ${databaseEngine}, ${deploymentOption}`;
  return [{ name, meter: meter({ ...query, instanceType }, match), quantity: 1, per: 'instance', ...assumes }];
}

function storage(values: Values, regionCode: string): Charge[] {
  const type = values.text('storage_type');
  const usage = STORAGE[type];
  if (!usage) throw new NotPriced(`${type} storage has no price rule`);
  const [databaseEngine] = engineOf(values);
  const deploymentOption = deploymentOf(values);
  const charge = (name: string, productFamily: string, usageName: string, quantity: number, per: string): Charge => {
    const usagetype = usageType(`RDS:${deploymentOption === 'Multi-AZ' ? 'Multi-AZ-' : ''}${usageName}`);
    const query = { ServiceCode: 'AmazonRDS', regionCode, productFamily, deploymentOption };
    return {
      name: `${type} ${name}`,
      meter: meter(query, { usagetype, databaseEngine }, { usagetype, databaseEngine: 'Any' }),
      quantity,
      per,
    };
  };
  const size = values.size('allocated_storage');
  const stripes = size >= (STRIPED_FROM[databaseEngine] ?? 400) ? 4 : 1;
  const above = (name: string, included: number): number =>
    type === 'gp3' ? (values.orDefault.optionalNumber(name) ?? 0) - included * stripes : values.size(name);
  return [
    charge('storage', 'Database Storage', usage.size, size, 'GB'),
    ...(usage.iops ? [charge('IOPS', 'Provisioned IOPS', usage.iops, above('iops', 3000), 'IOPS')] : []),
    ...(usage.throughput
      ? [charge('throughput', 'Provisioned Throughput', usage.throughput, above('storage_throughput', 125), 'MiB/s')]
      : []),
  ];
}

const MONITORING = ['monitoring_interval', 'performance_insights_retention_period', 'database_insights_mode'];

export const RDS_TARIFFS: Record<string, Tariff> = {
  aws_db_instance: {
    items: { instance, storage },
    alsoBilled: [...MONITORING, 'backup_retention_period', 'dedicated_log_volume', 'engine_lifecycle_support'],
  },
  aws_rds_cluster_instance: { items: { instance }, alsoBilled: MONITORING },
};
