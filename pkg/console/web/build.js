// Bundles the console into one page, with the licences of the packages that it contains.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const { outputFiles, metafile } = await build({
  entryPoints: ["src/main.tsx"],
  outdir: "unused",
  write: false,
  bundle: true,
  minify: true,
  metafile: true,
  format: "esm",
  target: ["chrome111", "firefox121", "safari16.4"],
  legalComments: "none",
});

const read = (path) => readFileSync(path, "utf8");
const output = (extension) => outputFiles.find((file) => file.path.endsWith(extension)).text;
const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

function notice(folder) {
  const { name, version } = JSON.parse(read(`${folder}/package.json`));
  const licence = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
  return `${name} ${version}\n\n${read(`${folder}/${licence}`).trim()}`;
}

const packages = new Set(Object.keys(metafile.inputs).flatMap((path) => path.match(/^node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []));
const parts = {
  style: `<style>${output(".css")}</style>`,
  script: `<script type="module">${output(".js")}</script>`,
  licences: escaped([...packages].sort().map(notice).join("\n\n\n")),
};
// A browser hashes the script and styles with plain line ends, whatever the checkout has.
const page = read("src/index.html")
  .replace(/<!-- (\w+) -->/g, (_, name) => parts[name])
  .replaceAll("\r\n", "\n");
mkdirSync("../page", { recursive: true });
writeFileSync("../page/console.html", page);
