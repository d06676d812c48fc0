// Run from the repository's root, since one script lives in the crate tickwire-web.

import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  globalIgnores(["web/dist", "web/generated", "web/target"]),
  js.configs.recommended,
  { languageOptions: { globals: globals.browser }, rules: { eqeqeq: "error" } },
  {
    files: ["web/{src,page}/**/*.ts", "crates/tickwire-web/js/*.js"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { project: "./tsconfig.json", tsconfigRootDir: import.meta.dirname } },
  },
  // The DOM's types give `any` for what streams carry, and these two rules do not see a cast in a comment.
  {
    files: ["crates/tickwire-web/js/*.js"],
    rules: { "@typescript-eslint/no-unsafe-argument": "off", "@typescript-eslint/no-unsafe-assignment": "off" },
  },
  // A test runs partly in Node, and partly in the page, where `client` is the session.
  { files: ["web/tests/**/*.js"], languageOptions: { globals: { ...globals.node, client: "readonly" } } },
);
