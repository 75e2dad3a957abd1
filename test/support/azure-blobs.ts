import { readFileSync } from 'node:fs';
import tls from 'node:tls';
import { ContainerClient } from '@azure/storage-blob';
import { jest } from '@jest/globals';
import { accessToken } from '../../sandbox/azure/entra.js';
import { SUBSCRIPTION } from '../../sandbox/azure/identities.js';
import { blobNameOf, exportedRow } from '../../sandbox/azure/log-export.js';

const { createSecureContext } = tls;
const ca = [];

/** What NODE_EXTRA_CA_CERTS does for a process that has yet to start. */
export function trustCertificate(file) {
  ca.push(readFileSync(file));
  jest.spyOn(tls, 'createSecureContext').mockImplementation((options) => createSecureContext({ ...options, ca }));
}

/** In Azurite, as the pipeline. */
export async function createContainer(url) {
  const token = { token: accessToken('pipeline', 'https://storage.azure.com'), expiresOnTimestamp: Infinity };
  const container = new ContainerClient(url, { getToken: async () => token });
  await container.create();
  return container;
}

export const linesOf = (rows) => rows.map((row) => `${JSON.stringify(exportedRow(row))}\n`).join('');

/** What a diagnostic setting does with the lines that arrive at a time. */
export async function appendToLog(container, arrivedAt, lines, subscription = SUBSCRIPTION) {
  const blob = container.getAppendBlobClient(blobNameOf(subscription, arrivedAt));
  await blob.createIfNotExists();
  await blob.appendBlock(lines, Buffer.byteLength(lines));
}
