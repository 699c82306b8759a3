// Rebuilds out/ from src/, with esbuild and tsc on the PATH. Beside each script it writes NAME.expected:
// what Node's own SourceMap answers, as "LINE COLUMN FILE LINE COLUMN" wherever the answer changes.
const { execSync } = require("node:child_process");
const fs = require("node:fs");
const { SourceMap } = require("node:module");
const path = require("node:path");

process.chdir(__dirname);
const read = (name) => fs.readFileSync(`out/${name}`, "utf8");
const bundle = "esbuild src/menu.ts --bundle --format=esm --minify --sources-content=false";
execSync("tsc src/menu.ts --target es2020 --module commonjs --sourceMap --outDir out");
execSync(`${bundle} --sourcemap --charset=utf8 --outfile=out/bundle.mjs`);
execSync(`${bundle} --sourcemap=inline --outfile=out/inline.mjs`);

// An index map with no comment to name it: two scripts joined.
const parts = ["tax.js", "menu.js"].map((name) => read(name).replace(/\/\/# sourceMappingURL.*/, ""));
const section = (name, line) => ({ offset: { line, column: 0 }, map: JSON.parse(read(`${name}.map`)) });
const sections = [section("tax.js", 0), section("menu.js", parts[0].split("\n").length - 1)];
fs.writeFileSync("out/joined.js", parts.join(""));
fs.writeFileSync("out/joined.js.map", JSON.stringify({ version: 3, sections }));
fs.rmSync("out/tax.js");
fs.rmSync("out/tax.js.map");

for (const name of ["menu.js", "bundle.mjs", "inline.mjs", "joined.js"]) {
  const inline = /base64,(.*)/.exec(read(name));
  const map = new SourceMap(JSON.parse(inline ? Buffer.from(inline[1], "base64") : read(`${name}.map`)));
  let expected = "";
  read(name).split("\n").forEach((text, line) => {
    for (let column = 0; column < text.length; column++) {
      const entry = map.findEntry(line, column);
      if (entry.generatedLine !== line || entry.generatedColumn !== column) continue;
      const file = entry.originalSource ? path.basename(entry.originalSource) : "-";
      expected += `${line + 1} ${column + 1} ${file} ${entry.originalLine + 1} ${entry.originalColumn + 1}\n`;
    }
  });
  fs.writeFileSync(`out/${name}.expected`, expected);
}
