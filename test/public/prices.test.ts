import { readdirSync, readFileSync } from 'node:fs';
import { meter } from '../../src/domain/price/price-list.js';
import { quote } from '../../src/domain/price/quote.js';
import { Values } from '../../src/domain/price/values.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { EC2_TARIFFS } from '../../src/modules/clouds/aws/prices/ec2.js';
import { ratesOfProduct } from '../../src/modules/clouds/aws/prices/product.js';
import { readRetailPage } from '../../src/modules/clouds/azure/prices/api.js';
import { DATABASE_TARIFFS } from '../../src/modules/clouds/azure/prices/databases.js';
import { MACHINE_TARIFFS } from '../../src/modules/clouds/azure/prices/machines.js';

const FOLDER = packageFile('../shared/data/public/prices');

function ratesIn(name) {
  const text = readFileSync(`${FOLDER}/${name}.json`, 'utf8');
  const document = JSON.parse(text);
  return document.Items ? readRetailPage(document).rates : (document.PriceList ?? [text]).flatMap(ratesOfProduct);
}

const chargesOf = (item, values) => item(new Values(values, { isSecret: () => false, assumed: new Set() }), 'recorded');
const allChargesOf = ({ items }, values) =>
  Object.values(items)
    .flatMap((item) => chargesOf(item, values))
    .filter(({ quantity }) => quantity > 0);
const charge = (meterName, quantity) => ({ name: meterName, meter: meter({}, { meterName }), quantity, per: 'use' });

// Model-labelled: charges to look up in each recorded answer, and what each comes to.
const EXPECTED = {
  'armestimator-azure-automation-tiers': [[charge('Watcher', 1)], ['1.46 a month']],
  'armestimator-azure-key-vault': [[charge('Operations', null)], ['0.03 per 10,000 uses']],
  'armestimator-azure-postgresql': [
    allChargesOf(DATABASE_TARIFFS.azurerm_postgresql_flexible_server, {
      sku_name: 'B_Standard_B1ms',
      storage_mb: 32768,
    }),
    ['14.527 a month', '4.3808 a month'],
  ],
  'armestimator-azure-vm': [
    allChargesOf(MACHINE_TARIFFS.azurerm_windows_virtual_machine, {
      size: 'Standard_D2s_v3',
      os_disk: [{ storage_account_type: 'Premium_LRS', disk_size_gb: 127 }],
    }),
    ['154.76 a month', '21.68 a month'],
  ],
  'awscli-docs-getproducts-ebs': [
    allChargesOf(EC2_TARIFFS.aws_ebs_volume, { type: 'io1', size: 100, iops: 100 }),
    ['13.8 a month', 'the price list has no such meter'],
  ],
  'instanceselector-aws-m5-large': [
    allChargesOf(EC2_TARIFFS.aws_instance, { instance_type: 'm5.large' }),
    ['70.08 a month'],
  ],
};

test.each(readdirSync(FOLDER).map((file) => file.replace(/\.json$/, '')))('%s', (name) => {
  const [charges, expected] = EXPECTED[name];
  const summary = ({ monthly, unitPrice, unit, note }) =>
    monthly ? `${monthly} a month` : unitPrice ? `${unitPrice} per ${unit}` : note;
  expect(charges.map((charge) => summary(quote(charge, ratesIn(name))))).toEqual(expected);
});
