"use strict";
// In a bundle that is an ES module, there is no `require`.
const builtIn = process.getBuiltinModule ?? require;
const { existsSync } = builtIn("node:fs");
const { join } = builtIn("node:path");
const about = ABOUT;

// The system cannot open a library inside Electron's archive, so those are kept beside it.
const packed = typeof __dirname === "string" ? __dirname : "";
const dir = packed.replace(/\.asar(?=[\\/])/, ".asar.unpacked");

if (!dir || !about.needed.every((file) => existsSync(join(dir, file)))) {
  const cure =
    dir === packed
      ? `A bundler must leave it out (esbuild: --external:${about.name}; bun: --external ${about.name}), ` +
        "and its folder in node_modules must ship whole with the program."
      : `Keep all of it out of the archive (asarUnpack: "**/node_modules/${about.name}*/**").`;
  throw new Error(`The files of ${about.name} are not in ${dir || "this bundle"}. ${cure}`);
}

exports.commit = about.commit;
exports.dir = dir;
exports.llama = join(dir, about.llama);
exports.mtmd = join(dir, about.mtmd);
exports.shim = join(dir, about.shim);
