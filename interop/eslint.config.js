import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

export default defineConfig(
  { files: ["prelude.js"], extends: [js.configs.recommended] },
  // The type checker knows the browser's names.
  { files: ["console.js"], extends: [js.configs.recommended], rules: { "no-undef": "off" } },
  {
    files: ["**/*.ts"],
    extends: [js.configs.recommended, ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }] },
  },
  {
    // Sampling, roots, logging and tasks are deprecated in the SDK, yet a gateway must carry them.
    files: ["harness/client.ts", "**/*.test.ts", "peers/*.ts"],
    rules: { "@typescript-eslint/no-deprecated": "off" },
  },
);
