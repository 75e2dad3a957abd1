import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { until } from '../../sandbox/processes.js';

export const CANARY = 'canary-7c1d-s3cret';

export const secretVariable = `variable "password" {\n  default   = "${CANARY}"\n  sensitive = true\n}\n`;

export const localBackend = (stack, name) =>
  `terraform {\n  backend "local" {\n    path = "${stack.folder}/${name}.tfstate"\n  }\n}\n`;

export const s3Backend = (name) =>
  `terraform {\n  backend "s3" {\n    bucket = "state"\n    key = "${name}.tfstate"\n    use_lockfile = true\n    use_path_style = true\n  }\n}\n`;

export const localProvider = (version = '2.9.0') =>
  `terraform {\n  required_providers {\n    local = { source = "registry.terraform.io/hashicorp/local", version = "${version}" }\n  }\n}\n`;

export const data = (name, input) => `resource "terraform_data" "${name}" {\n  input = ${input}\n}\n`;

/** Deleting the file is a live change that needs no cloud. */
export const file = (stack, name, content = '"hello"') =>
  `resource "local_file" "${name}" {\n  filename = "${stack.folder}/${name}.txt"\n  content  = ${content}\n}\n`;

/** A remote state that a root reads while it plans, so that a test can hold a real plan half-way, or fail it. */
export async function startGate() {
  const state = JSON.stringify({
    version: 4,
    terraform_version: '1.0.0',
    serial: 1,
    lineage: 'gate',
    outputs: {},
    resources: [],
  });
  let waiting = [];
  const server = createServer((_, response) => {
    const answer = () => response.writeHead(gate.statuses.shift() ?? 200).end(state);
    if (gate.held) waiting.push(answer);
    else answer();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  const gate = {
    held: false,

    /** The statuses of the next answers. */
    statuses: [],
    hcl: `data "terraform_remote_state" "gate" {\n  backend = "http"\n  config  = { address = "${address}", retry_max = 0 }\n}\n`,
    isReached: () => waiting.length > 0,
    reached: () => until('a plan to reach the gate', gate.isReached),
    open() {
      gate.held = false;
      for (const answer of waiting) answer();
      waiting = [];
    },
    close: () => server.close().closeAllConnections(),
  };
  server.unref();
  return gate;
}

export const azureProvider = (settings = '') =>
  `terraform {\n  required_providers {\n    azurerm = { source = "registry.terraform.io/hashicorp/azurerm", version = "4.74.0" }\n  }\n}\nprovider "azurerm" {\n  features {}\n  ${settings}\n}\n`;

export const awsProvider = `terraform {\n  required_providers {\n    aws = { source = "registry.terraform.io/hashicorp/aws", version = "6.46.0" }\n  }\n}\nprovider "aws" {\n  s3_use_path_style = true\n}\n`;
