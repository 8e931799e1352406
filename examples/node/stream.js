// Streams a chat model's answer:  node stream.js MODEL QUESTION [MAX-TOKENS]
//
// First run `npm ci`, and then `npm install` with the file of the platform's package.
"use strict";
const koffi = require("koffi");
const runtime = require("llama-runtime-linux-x86_64");

const [file, question, most = "256"] = process.argv.slice(2);
if (question === undefined || !(Number(most) >= 1)) {
  console.error("usage: node stream.js MODEL QUESTION [MAX-TOKENS]");
  process.exit(2);
}

// lrt.h, in runtime.dir/include, documents these.
const shim = koffi.load(runtime.shim);
const lastError = shim.func("const char *lrt_last_error()");
const choose = shim.func("int32_t lrt_choose(const char *, void *, void *, void *)");
const cpuVariant = shim.func("const char *lrt_cpu_variant()");
const open = shim.func("int32_t lrt_model_open(const char *, void *, _Out_ void **)");
const close = shim.func("void lrt_model_close(void *)");
const chatTokens = shim.func(
  "int32_t lrt_chat_tokens(void *, const char **, const char **, int64_t, void *, int64_t, _Out_ int64_t *)",
);
const begin = shim.func("int32_t lrt_begin(void *, void *, int64_t, int64_t, float, uint32_t)");
const next = shim.func("int32_t lrt_next(void *, _Out_ void **, _Out_ int64_t *)");

function check(status) {
  if (status === 0) return;
  console.error(`stream: ${lastError()}`);
  process.exit(1);
}

check(choose(null, null, null, null));
console.error(`cpu: ${cpuVariant()}`);

const opened = [null];
check(open(file, null, opened));
const [model] = opened;

// A call with no buffer reports the size that it needs.
const size = [0];
chatTokens(model, ["user"], [question], 1, null, 0, size);
const tokens = new Int32Array(size[0]);
check(chatTokens(model, ["user"], [question], 1, tokens, tokens.length, size));

check(begin(model, tokens, tokens.length, Number(most), 0, 0));
const piece = [null];
for (;;) {
  check(next(model, piece, size));
  if (size[0] === 0) break;
  process.stdout.write(koffi.decode(piece[0], "char", size[0]));
}
process.stdout.write("\n");
close(model);
