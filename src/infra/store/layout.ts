import type { WhatIfFile } from '../../report/whatif-files.js';

export type CheckFile = 'plan.tfplan' | 'plan.json' | 'log.txt' | WhatIfFile;

export const home = (environment: string): string => `environments/${environment}`;

/** Somebody may have typed it, and it becomes part of a key. */
export const isId = (text: string): boolean => /^\w[\w-]{0,99}$/.test(text);
