import { defineConfig } from "@playwright/test";
import tests from "../playwright.config";

export default defineConfig({
  timeout: tests.timeout,
  expect: tests.expect,
  use: tests.use,
  outputDir: "../test-results",
});
