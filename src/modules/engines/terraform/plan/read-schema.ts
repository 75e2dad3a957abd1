import { field, isObject, keysOf, type Json } from '../../../../domain/json.js';
import type { ValueSchema } from '../../../../domain/plan/plan.js';

// The JSON of `providers schema -json` is mostly descriptions. A part that is not understood is left out, and the
// comparison then guesses it from the values.

function fieldsOf(object: Json | undefined, read: (value: Json | undefined) => ValueSchema): ValueSchema['fields'] {
  const fields = keysOf(object).map((name) => [name, read(field(object, name))] as const);
  return Object.fromEntries(fields.filter(([, schema]) => Object.keys(schema).length));
}

function ofType(type: Json | undefined): ValueSchema {
  const [kind, inner] = Array.isArray(type) ? type : [];
  if (kind === 'object') return { fields: fieldsOf(inner, ofType) };
  return kind === 'list' || kind === 'set' || kind === 'map' ? { collection: kind, element: ofType(inner) } : {};
}

function nested(nesting: Json | undefined, element: ValueSchema): ValueSchema {
  const mode = field(nesting, 'nesting_mode');
  if (mode !== 'list' && mode !== 'set' && mode !== 'map') return element;
  return { collection: mode !== 'map' && field(nesting, 'max_items') === 1 ? 'block' : mode, element };
}

function ofAttribute(attribute: Json | undefined): ValueSchema {
  const nesting = field(attribute, 'nested_type');
  const shape = isObject(nesting) ? nested(nesting, ofBlock(nesting)) : ofType(field(attribute, 'type'));
  if (field(attribute, 'computed') !== true) return { ...shape, setBy: 'code' };
  return field(attribute, 'optional') === true ? shape : { ...shape, setBy: 'provider' };
}

function ofBlock(block: Json | undefined): ValueSchema {
  const blocks = fieldsOf(field(block, 'block_types'), (type) => nested(type, ofBlock(field(type, 'block'))));
  return { fields: { ...fieldsOf(field(block, 'attributes'), ofAttribute), ...blocks } };
}

/** What a comparison needs of one entry of `resource_schemas`. */
export function readResourceSchema(resource: Json): ValueSchema {
  return ofBlock(field(resource, 'block'));
}
