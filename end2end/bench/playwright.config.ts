import { defineConfig } from '@playwright/test';

export default defineConfig({ timeout: 900_000, reporter: 'list' });
