/**
 * The syntax of `.bicep` and `.bicepparam` files, for Peggy. It builds the nodes of `parse.ts`, in which an operator is
 * a call of the template function that it compiles to. It accepts more than the compiler does, and checks no type.
 */
export const GRAMMAR = String.raw`
{{
  const OPERATORS = {
    '??': 'coalesce', '||': 'or', '&&': 'and', '==': 'equals', '!=': 'differs', '=~': 'resembles', '!~': 'contrasts',
    '<=': 'lessorequals', '>=': 'greaterorequals', '<': 'less', '>': 'greater',
    '+': 'add', '-': 'sub', '*': 'mul', '/': 'div', '%': 'mod',
  };
  const ESCAPES = { n: '\n', r: '\r', t: '\t' };
}}
{
  const span = () => ({ start: range().start, end: range().end });
  const node = (kind, fields) => ({ kind, ...span(), ...fields });
  const call = (name, args) => node('call', { name, args });
  const chain = (head, links) => links.reduce((left, link) => ({ ...link(left), start: range().start }), head);
  const operation = (operator, right) => {
    const made = call(OPERATORS[operator], []);
    return (left) => ({ ...made, args: [left, right] });
  };
  const joined = (parts) =>
    parts.every((part) => typeof part === 'string') ? node('literal', { value: parts.join('') }) : call('format', parts.map(
      (part) => (typeof part === 'string' ? node('literal', { value: part }) : part)));
}

File = __ @(@(@Statement &EndOfLine / Unreadable) __)*

// It reaches to the next line that starts as a statement does.
Unreadable = . (!('\n' [@a-z]) .)* { return node('statement', { keyword: 'unreadable', name: '', decorators: [], head: range().start }); }

Statement = decorators:Decorator* head:Here fields:Declaration { return node('statement', { name: '', decorators, head, ...fields }); }
Here = '' { return range().start; }
Decorator = '@' @Postfix __

Declaration
  = keyword:$('resource' / 'module' / 'test') Gap name:Name _ path:Text _ existing:('existing' _)? '=' __ value:Body
    { return { keyword, name, path, value, isExisting: existing !== null }; }
  / keyword:$('param' / 'var' / 'output' / 'metadata' / 'assert') Gap name:Name TypeGap type:Type? _ value:('=' __ @Expression)?
    { return { keyword, name, type: type ?? undefined, value: value ?? undefined }; }
  / 'type' Gap name:Name _ '=' __ type:Type { return { keyword: 'type', name, type }; }
  / 'func' Gap name:Name _ '(' __ names:(@Name _ Type Separator)* __ ')' _ Type _ '=>' __ body:Expression
    { return { keyword: 'func', name, value: node('lambda', { names, body }) }; }
  / 'targetScope' _ '=' _ value:Expression { return { keyword: 'targetScope', value }; }
  / 'import' _ imports:Imports _ 'from' _ path:Text { return { keyword: 'import', imports, path }; }
  / keyword:$('using' / 'extends') _ path:(Text / 'none' { return ''; }) (_ 'with' _ Object)? { return { keyword, path }; }
  / ('extensionConfig' / 'extension' / 'provider' / 'import') _ path:(Text / Name { return undefined; })
    (_ 'with' _ Object)? (_ 'as' _ Name)? { return { keyword: 'extension', path }; }

Imports
  = '*' _ 'as' _ alias:Name { return [{ name: '*', alias }]; }
  / '{' __ @(name:(Name / Text) alias:(_ 'as' Gap @Name)? Separator { return { name, alias: alias ?? name }; })* '}'

Type = TypePart (TypeGap TypePart)* { return span(); }
TypeGap = __ &'|' / _
TypePart = Name / String / [0-9]+ / [.?!*-] / '|' __ / TypeGroup
TypeGroup = [{[(<] (__ (TypePart / [:,@]))* __ [}\])>]

Body
  = 'if' _ '(' __ condition:Expression __ ')' __ body:Object { return node('if', { condition, body }); }
  / Expression

Expression
  = names:LambdaNames _ '=>' __ body:Expression { return node('lambda', { names, body }); }
  / test:Coalesce branches:(__ '?' __ @Expression __ ':' __ @Expression)? { return branches ? call('if', [test, ...branches]) : test; }
LambdaNames = name:Name { return [name]; } / '(' __ @(@Name Separator)* ')'

Coalesce = head:Or links:(__ o:'??' __ r:Or { return operation(o, r); })* { return chain(head, links); }
Or = head:And links:(__ o:'||' __ r:And { return operation(o, r); })* { return chain(head, links); }
And = head:Equality links:(__ o:'&&' __ r:Equality { return operation(o, r); })* { return chain(head, links); }
Equality = head:Relation links:(_ o:$([=!] [=~]) __ r:Relation { return operation(o, r); })* { return chain(head, links); }
Relation = head:Sum links:(_ o:$([<>] '='?) __ r:Sum { return operation(o, r); })* { return chain(head, links); }
Sum = head:Product links:(_ o:[+-] __ r:Product { return operation(o, r); })* { return chain(head, links); }
Product = head:Unary links:(_ o:[*/%] __ r:Unary { return operation(o, r); })* { return chain(head, links); }
Unary
  = '!' _ operand:Unary { return call('not', [operand]); }
  / Postfix
  / '-' _ operand:Unary { return call('negate', [operand]); }

Postfix = head:Primary links:(_ @Link)* { return chain(head, links); }
Link
  = '.' name:Name args:Arguments {
      const made = call(name, args);
      return (holder) => (['sys', 'az'].includes(holder.name) && holder.kind === 'name' ? made : { ...made, holder });
    }
  / key:('.' '?'? @Key / '::' key:Key { return { ...key, value: '::' + key.value }; }
      / '[' '?'? __ '^' _ key:Expression __ ']' { return call('negate', [key]); } / '[' '?'? __ @Expression __ ']')
    { const made = node('access', { key }); return (holder) => ({ ...made, holder }); }
  / '!' ![=~] { return (value) => value; }
Arguments = _ '(' __ @(@Expression Separator)* ')'

Primary
  = String / Object
  / '[' __ 'for' _ names:LambdaNames _ 'in' __ list:Expression __ ':' __ body:Body __ ']' { return node('for', { names, list, body }); }
  / '[' __ items:(@(Spread / Expression) Separator)* ']' { return node('array', { items }); }
  / '(' __ @Expression __ ')'
  / '-'? [0-9]+ { return node('literal', { value: Number(text()) }); }
  / ('true' / 'false' / 'null') ![A-Za-z0-9_] { return node('literal', { value: JSON.parse(text()) }); }
  / name:Name args:Arguments? { return args ? call(name, args) : node('name', { name }); }

Object = '{' __ items:(@(Property / Spread / Statement) Separator)* '}' { return node('object', { items }); }
Property = Decorator* key:(Key / String) _ ':' __ value:Expression { return node('property', { key, value }); }
Spread = '...' _ value:Expression { return node('spread', { value }); }
Key = value:Name { return node('literal', { value }); }
Separator = __ (',' __)?

Text = string:String &{ return string.kind === 'literal'; } { return string.value; }
String
  = Three ('\r'? '\n')? value:$(!Closer .)* Three { return node('literal', { value }); }
  / '$' Three ('\r'? '\n')? parts:(Interpolation / $(!Closer !Opener .)+)* Three { return joined(parts); }
  / '$'+ Three $(!Closer .)* Three { return call('multiline', [node('literal', { value: text() })]); }
  / "'" parts:(Interpolation / Escape / $[^'\\$\n]+ / '$')* "'" { return joined(parts); }
Three = "'''"
Closer = Three !"'"
Opener = '$' '{'
Interpolation = Opener __ @Expression __ '}'
Escape
  = '\\u{' digits:$[0-9a-f]i+ '}' &{ return parseInt(digits, 16) <= 0x10ffff; } { return String.fromCodePoint(parseInt(digits, 16)); }
  / '\\' char:. { return ESCAPES[char] ?? char; }

Name = $([A-Za-z_] [A-Za-z0-9_]*)
Comment = ('//' / '#') [^\n]* / '/*' (!'*/' .)* '*/'
Gap = ([ \t\r] / Comment)+
_ = Gap?
__ = ([ \t\r\n]+ / Comment)*
EndOfLine = _ ('\n' / !.)
`;
