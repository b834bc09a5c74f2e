// How a user's function is found and called, and what may come back. QuickJS and Node both run this.
const { stringify } = JSON;
const providers = new Map();

exports.providers = providers;

exports.shown = (value) => {
  try {
    return typeof value === "object" && !(value instanceof Error) ? stringify(value) : String(value);
  } catch {
    return "[object]";
  }
};

// A plain function counts if it gives a `callApi` to `this`, or to an object that it makes.
const isClass = (found) =>
  typeof found === "function" &&
  found.prototype &&
  (found.prototype.callApi ||
    found.prototype.callEmbeddingApi ||
    /^class\b|\bthis\.callApi\s*=[^=]|[{,]\s*(async\s+)?callApi\s*(:|\([^()]*\)\s*\{)/.test(found));

const idOf = (provider) => (typeof provider.id === "function" ? provider.id() : provider.id);

function methodOf(found, { name, fallback, options, probe }, giveUp) {
  const key = name + stringify(options);
  try {
    if (!providers.has(key)) providers.set(key, isClass(found) ? new found(options) : found);
  } catch (error) {
    giveUp(`its constructor threw ${exports.shown(error)}`);
  }
  const provider = providers.get(key);
  if (typeof provider[fallback] !== "function") giveUp(`its provider has no method ${fallback}`);
  return probe ? () => idOf(provider) : provider[fallback].bind(provider);
}

// A config as data. Each function or provider in it is a marker, which Python makes a reference of.
function marked(value, above = []) {
  if (above.includes(value)) throw "the config contains itself";
  if (typeof value?.callApi === "function" || typeof value?.callEmbeddingApi === "function") {
    const { label = idOf(value), transform, delay, prompts } = value;
    return { $code: "provider", ...marked({ label, transform, delay, prompts }, [...above, value]) };
  }
  if (typeof value === "function") return { $code: "function", label: value.label ?? value.name };
  if (Array.isArray(value)) return value.map((item) => marked(item, [...above, value]));
  const kind = kindOf(value);
  if (kind === "Number" && !isFinite(value)) return { $code: String(value) };
  if (kind !== "Object") return DATA.test(kind) ? value : { $code: kind };
  const entries = Object.entries(value).map(([key, item]) => [key, marked(item, [...above, value])]);
  return Object.fromEntries(entries);
}

// The function that a call asks for, among a file's exports. A `probe` calls only a provider's `id`.
exports.find = (all, call, giveUp) => {
  const { name, fallback = "", options } = call;
  const main = all?.default ?? all;
  if (call.config) return async () => ({ config: marked(await main) });
  if (main instanceof Promise) return async (...args) => exports.find(await main, call, giveUp)(...args);
  const pick = (owner) => (name ?? fallback).split(".").reduce(([, on], key) => [on, on?.[key]], [, owner]);
  const choices = [pick(all), pick(all?.default)];
  if (!name) choices.unshift([, all], [, all?.default]);
  else if (main?.name === name) choices.push([, main]);
  for (const [owner, found] of choices) {
    if (options && (found?.[fallback] || isClass(found))) return methodOf(found, call, giveUp);
    if (typeof found === "function") return call.probe ? () => null : found.bind(owner);
    if (call.data && Array.isArray(found)) return () => found;
  }
  giveUp(name ? `it exports no function named '${name}'` : "it exports no function");
};

const USE_INSTEAD = "read `toolCalls`, or have `transformResponse` return what you need";

// A check that took what is missing for nothing would pass.
function forbidUnkept(context) {
  for (const path of context.__unkept) {
    const owner = path.slice(0, -1).reduce((on, key) => on?.[key], context);
    const name = path.at(-1);
    const get = () => {
      throw new ReferenceError(`agentv does not keep context.${path.join(".")}; ${USE_INSTEAD}`);
    };
    const set = (value) => Object.defineProperty(owner, name, { value, enumerable: true });
    if (owner && !(name in owner)) {
      Object.defineProperty(owner, name, { get, set, configurable: true });
    }
  }
  delete context.__unkept;
}

// The arguments. A provider's context also has the live objects that JSON cannot carry.
function withHelpers({ args, options }) {
  const { provider, providerResponse } = args[1] ?? {};
  if (providerResponse && args[1].__unkept) forbidUnkept(args[1]);
  if (providerResponse && typeof provider?.id === "string") {
    const { id } = provider; // a method in Promptfoo, which still prints as the text
    provider.id = Object.assign(() => id, { toString: () => id, toJSON: () => id });
  }
  if (!options) return args;
  const { error, warn, info } = console;
  const helpers = { logger: { error, warn, info, debug() {} }, getCache: () => cache };
  for (const [name, value] of Object.entries(helpers)) {
    Object.defineProperty(args[1], name, { value, writable: true, configurable: true });
  }
  return args;
}

// A function may edit the argument at `edits` in place of returning an object.
exports.invoke = async (run, call) => {
  const value = await run(...withHelpers(call));
  return call.edits == null || (value && typeof value === "object") ? value : call.args[call.edits];
};

const kept = new Map();
const cache = {
  get: async (key) => kept.get(key),
  set: async (key, value) => (kept.set(key, value), value),
  del: async (key) => kept.delete(key),
  clear: async () => kept.clear(),
};

const DATA = /^(Object|Array|String|Number|Boolean|Null|Undefined|Date)$/;
const ENVELOPE = ["output", "error", "pass"];
const kindOf = (value) => Object.prototype.toString.call(value).slice(8, -1);

// JSON would quietly turn a promise, an error or a function into `{}` or nothing.
const plain = (otherwise) => function (key, value) {
  if (value instanceof Set) return [...value];
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Float32Array || value instanceof Float64Array) return [...value];
  const kind = kindOf(this[key] instanceof Uint8Array ? this[key] : value);
  return DATA.test(kind) ? value : otherwise(value, kind);
};
const onlyData = plain((_, kind) => {
  throw `it returned a value of type ${kind}, not text or data`;
});

// A result as JSON. It throws unless the result is text or data.
exports.encode = (value) => {
  const keys = value && typeof value === "object" ? ENVELOPE.filter((key) => key in value) : [];
  const answer = keys.length ? value.output : value;
  stringify(answer, onlyData);
  if (typeof answer === "number" && !isFinite(answer)) throw `it returned ${answer}, not a finite number`;
  const fields = kindOf(answer) === "Object" ? Object.values(answer) : [];
  if (fields.length && fields.every((field) => field === undefined)) throw "every field of its result is undefined";
  if (keys.length) value = { ...value, ...Object.fromEntries(keys.map((key) => [key, value[key] ?? null])) };
  return stringify(value, plain((other) => String(other))) ?? "null";
};

// A name that the script does not hold is from code that it ran, as with `eval(output)`.
exports.isOwnFault = (error, source) => {
  if (!(error instanceof ReferenceError)) return false;
  const name = /^'?([\w$]+)'? is not defined/.exec(error.message)?.[1];
  const code = source();
  return !name || !/\b(eval|Function|vm)\b/.test(code) || code.split(/[^\w$]+/).includes(name);
};
