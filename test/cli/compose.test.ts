import { existsSync } from 'node:fs';
import { binary } from '../../sandbox/tools.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { execute } from '../support/cli.js';

test('the compose file is valid, pins its images, mounts files that exist and listens on loopback alone', async () => {
  const result = await execute(binary('docker-compose'), ['config', '--format', 'json'], { cwd: packageFile('.') });
  expect(result).toMatchObject({ code: 0, stderr: '' });
  const { services } = result.json();
  const all = (key) => Object.values(services).flatMap((service) => service[key] ?? []);
  expect(all('ports').map(({ host_ip }) => host_ip)).toEqual(['127.0.0.1', '127.0.0.1']);
  expect(all('image').filter((image) => !/:\d/.test(image))).toEqual([]);
  expect(all('volumes').filter(({ type, source }) => type === 'bind' && !existsSync(source))).toEqual([]);
  expect(existsSync(`${services.worker.build.context}/Dockerfile`)).toBe(true);
});
