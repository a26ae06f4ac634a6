import init, { hydrate } from './console.js';

await init();
hydrate();
