// The program of a Node host: it runs a user's file, or a folder's inline code, for agentv.
// Requests come on descriptor 3 and replies go to 4, as lines of JSON. A call is announced before
// any of it runs.
const { AsyncLocalStorage } = require("node:async_hooks");
const fs = require("node:fs");
const Module = require("node:module");
const net = require("node:net");
const { basename } = require("node:path");
const readline = require("node:readline");
const { setImmediate: nextTurn } = require("node:timers/promises");
const calling = require("../calling.cjs");
const modules = require("./modules.cjs");

const { parse, stringify } = JSON;
const { writeSync } = fs;
const now = performance.now.bind(performance);
const [, , path] = process.argv;
const inline = basename(path) === "<inline>";
const current = new AsyncLocalStorage();
const running = new Set();
const snippets = new Map();

class Unusable extends Error {}

function giveUp(cause) {
  throw new Unusable(cause);
}

function send(message, value) {
  const files = modules.newFiles();
  const line = stringify(files.length ? { ...message, files } : message);
  const data = Buffer.from(`${value ? `${line.slice(0, -1)},"value":${value}}` : line}\n`);
  for (let sent = 0; sent < data.length; ) sent += writeSync(4, data, sent);
}

function explain(error) {
  if (error instanceof Unusable) return error.message;
  const line = !inline && /^[^\s)]*?:(\d+)/.exec(String(error?.stack).split(basename(path))[1] ?? "");
  const cause = error?.cause ? ` (${calling.shown(error.cause)})` : "";
  const text = calling.shown(error).split("\nRequire stack:")[0];
  return text + cause + (line && !modules.isTypeScript(path) ? ` (line ${line[1]})` : "");
}

// Whether the script, or what it depends on, is wrong, rather than the output that it read or ran.
function isOwnFault(error, request) {
  const workspace = request.args.at(-1)?.workspace_path;
  const top = String(error?.stack).split("\n    at ").slice(0, 2).join();
  if (typeof workspace === "string" && workspace && top.includes(workspace)) return false;
  return (
    modules.failedToLoad(error) ||
    (error instanceof TypeError && error.message === "fetch failed") ||
    calling.isOwnFault(error, () => (request.body ?? "") + modules.sources())
  );
}

function end(request, reply, value) {
  if (running.delete(request)) send({ id: request.id, ...reply }, value);
}

function fail(request, error) {
  const broken = !request.began || isOwnFault(error, request);
  const spent = request.unloaded || modules.failedToLoad(error);
  end(request, { [broken ? "broken" : "threw"]: explain(error), spent });
}

function compile({ parameters, body }) {
  const source = `module.exports = function (${parameters}) {${body}\n}`;
  if (!snippets.has(source)) {
    if (snippets.size >= 4096) snippets.clear();
    const module = Object.assign(new Module(path), { filename: path, paths: process.mainModule.paths });
    module._compile(source, path);
    snippets.set(source, module.exports);
  }
  return snippets.get(source);
}

async function serve(request, loaded) {
  running.add(request);
  for (const [name, value] of Object.entries(request.environ)) {
    if (value === null) delete process.env[name];
    else process.env[name] = value;
  }
  try {
    request.unloaded = "error" in loaded;
    if (request.unloaded) giveUp(`it cannot be loaded: ${explain(loaded.error)}`);
    const run = inline ? compile(request) : calling.find(loaded.exports, request, giveUp);
    if (request.options) request.args[2].abortSignal = new AbortController().signal;
    // Every call shares the one process, so that a file's state lasts for the run.
    send({ id: request.id, started: true, shares: true });
    request.began = now();
    const result = await calling.invoke(run, request);
    if (process.exitCode && request.args.some((each) => each?.hook_name)) {
      process.exitCode = 0; // which is how a hook fails a run in Promptfoo
      throw new Error("it set process.exitCode");
    }
    const duration_ms = Math.round((now() - request.began) * 100) / 100;
    const value = calling.encode(result);
    await nextTurn(); // by when a promise that it forgot to await has been seen to reject
    end(request, { duration_ms }, value);
  } catch (error) {
    fail(request, error);
  }
}

// An error that nothing caught ends the call that it came from, or every call if that is not known.
function stray(error) {
  const request = current.getStore();
  if (running.has(request)) return fail(request, error);
  console.error(error);
  if (!request) for (const each of running) end(each, { broken: `uncaught ${explain(error)}` });
}

async function main() {
  process.argv.length = 2; // or a file might take itself for the main program
  modules.install();
  // Promptfoo's docs reach `require` this way.
  const own = Module.createRequire(path);
  process.mainModule = { require: own, paths: own.resolve.paths("a-package") };
  const requests = readline.createInterface(new net.Socket({ fd: 3, writable: false }))[Symbol.asyncIterator]();
  const loaded = inline ? {} : await modules.load(path).catch((error) => ({ error }));
  process.on("uncaughtException", stray).on("unhandledRejection", stray);
  send({ loaded: !("error" in loaded) });
  for await (const line of requests) {
    const request = parse(line);
    current.run(request, serve, request, loaded);
    // Two turns, so that a call which has returned is answered before the next one can block.
    await nextTurn();
    await nextTurn();
  }
  await Promise.allSettled([...calling.providers.values()].map(async (each) => each.cleanup?.()));
  process.exit(0);
}

main();
