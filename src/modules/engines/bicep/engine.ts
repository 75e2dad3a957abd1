import type { Engine } from '../../../ports/engine.js';
import { estateInputs } from './run/estate-inputs.js';
import { findBicepRoots } from './source/find-roots.js';
import { draftFix } from './fixes/index.js';
import { BicepSession } from './run/session.js';
import { openStored } from './run/stored.js';

export const BICEP: Engine = {
  prepared: { check: 'template', message: 'it compiles with its parameters, and its allowlist is valid' },
  openSession: (context) => new BicepSession(context),
  openPlan: openStored,
  draft: draftFix,
  inputsOf: estateInputs,
  findRoots: findBicepRoots,
};
