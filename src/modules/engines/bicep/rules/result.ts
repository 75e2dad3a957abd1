import { isArmType } from '../../../clouds/azure/what-if.js';

/** An unmanaged resource and an undeclared member have an ARM type too, and come from no what-if. */
export function isOfTemplate({ type, cause }: { type: string; cause: string }): boolean {
  return cause !== 'unmanaged' && cause !== 'undeclared' && (isArmType(type) || type === 'extension');
}
