// DuckDB in WebAssembly, with answers in the form that pgsim/analysis.py reads.
import { BROWSER_RUNTIME, createDuckDB, TokenType, VoidLogger } from "duckdb-blocking";
import { Type, util } from "apache-arrow";

const SETTINGS = "SET autoinstall_known_extensions = false; SET autoload_known_extensions = false";
const INTEGERS = { 8: "TINYINT", 16: "SMALLINT", 32: "INTEGER", 64: "BIGINT" };

export async function start(address) {
  // It is stored compressed, since a plain file server would send all 34 MB.
  const file = await fetch(address);
  if (!file.ok) throw Error(`${address} could not be fetched`);
  const unpacked = file.body.pipeThrough(new DecompressionStream("gzip"));
  const blob = await new Response(unpacked, { headers: { "Content-Type": "application/wasm" } }).blob();
  const build = { mainModule: URL.createObjectURL(blob) };
  const duck = await createDuckDB({ mvp: build, eh: build }, new VoidLogger(), BROWSER_RUNTIME);
  await duck.instantiate();
  URL.revokeObjectURL(build.mainModule);
  return { ask: (query, tables) => JSON.stringify(ask(duck, query, JSON.parse(tables))) };
}

// Gives the error, the columns, their types and the rows.
function ask(duck, query, tables) {
  duck.open({}); // an empty database each time
  const connection = duck.connect();
  try {
    connection.query(SETTINGS);
    for (const [name, [types, rows]] of Object.entries(tables)) {
      create(duck, connection, name, types, rows);
    }
    const result = statementsOf(duck, query).map((each) => connection.query(each)).at(-1);
    const fields = result?.schema.fields ?? [];
    const columns = fields.map((_, number) => valuesOf(result.getChildAt(number)));
    const rows = (columns[0] ?? []).map((_, row) => columns.map((column) => column[row]));
    return [null, fields.map(({ name }) => name), fields.map(({ type }) => nameOf(type)), rows];
  } catch (error) {
    return [error.message, [], [], []];
  } finally {
    connection.close();
  }
}

// By CSV, since this build has no JSON of its own and would fetch it from another host.
function create(duck, connection, name, types, rows) {
  const quoted = (text) => `"${text.replaceAll('"', '""')}"`;
  const line = (row) => row.map((cell) => (cell === null ? "" : quoted(cell))).join() + "\n";
  const columns = Object.entries(types).map(([column, type]) => `${quoted(column)} ${type}`);
  connection.query(`CREATE TABLE ${quoted(name)} (${columns})`);
  duck.registerFileText("rows.csv", [Object.keys(types), ...rows].map(line).join(""));
  connection.query(`COPY ${quoted(name)} FROM 'rows.csv'
    (HEADER, AUTO_DETECT false, QUOTE '"', ESCAPE '"', ALLOW_QUOTED_NULLS false)`);
  duck.dropFile("rows.csv");
}

// Given several at once, this build would answer with the first one's rows.
function statementsOf(duck, query) {
  const bytes = new TextEncoder().encode(query);
  const { offsets, types } = duck.tokenize(query);
  const statements = [];
  let start = null;
  offsets.forEach((offset, number) => {
    if (types[number] === TokenType.COMMENT) return;
    if (bytes[offset] !== ";".charCodeAt(0)) return void (start ??= offset);
    if (start !== null) statements.push(bytes.slice(start, offset));
    start = null;
  });
  if (start !== null) statements.push(bytes.slice(start));
  return statements.map((each) => new TextDecoder().decode(each));
}

function nameOf(type) {
  if (type.typeId === Type.Int) return (type.isSigned ? "" : "U") + INTEGERS[type.bitWidth];
  if (type.typeId === Type.Float) return type.ArrayType === Float32Array ? "FLOAT" : "DOUBLE";
  return Type[type.typeId].toUpperCase();
}

function valuesOf(column) {
  // Arrow would give a time as milliseconds, in a float.
  const exact = column.data.flatMap(({ values, length }) => Array.from({ length }, (_, n) => values?.[n]));
  return Array.from(column, (value, n) => (value === null ? null : tagged(value, column.type, exact[n])));
}

function tagged(value, type, exact) {
  switch (type.typeId) {
    case Type.Bool:
    case Type.Utf8:
    case Type.Dictionary:
      return value;
    case Type.Int:
      return { int: String(value) };
    case Type.Float:
      return { float: Object.is(value, -0) ? "-0" : String(value) };
    case Type.Decimal: {
      const digits = util.bigNumToString(util.BN.new(value, true));
      const isHugeint = type.precision === 38 && type.scale === 0;
      return isHugeint ? { int: digits } : { decimal: `${digits}e-${type.scale}` };
    }
    case Type.Date:
      return { date: new Date(value).toISOString().slice(0, 10) };
    case Type.Time:
      return { time: moment(exact).slice(11) };
    case Type.Timestamp: {
      const micros = (exact * 1_000_000n) / 1000n ** BigInt(type.unit);
      return { datetime: moment(micros) + (type.timezone ? "Z" : "") };
    }
    case Type.Binary:
      return { bytes: [...value] };
    case Type.List:
    case Type.FixedSizeList:
      return valuesOf(value);
    case Type.Struct:
      return { dict: type.children.map((field) => [field.name, nested(value[field.name], field.type)]) };
    case Type.Map: {
      const [key, item] = type.children[0].type.children;
      return { dict: [...value].map(([k, v]) => [nested(k, key.type), nested(v, item.type)]) };
    }
  }
  throw unreadable(type);
}

function nested(value, type) {
  if ([Type.Time, Type.Timestamp].includes(type.typeId)) throw unreadable(type);
  return value === null ? null : tagged(value, type);
}

const unreadable = (type) => Error(`in a browser, cast this ${nameOf(type)} to VARCHAR to see it`);

function moment(micros) {
  const fraction = ((micros % 1_000_000n) + 1_000_000n) % 1_000_000n;
  const second = new Date(Number((micros - fraction) / 1000n)).toISOString().slice(0, 19);
  return `${second}.${String(fraction).padStart(6, "0")}`;
}
