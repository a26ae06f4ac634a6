import pg from 'pg';
import { serve } from './seats.js';

const port = Number(process.env.PORT ?? 9001);
await serve(new pg.Pool({ connectionString: process.env.DATABASE_URL }).on('error', console.error), port);
console.log(`Booking seats on http://127.0.0.1:${port}`);
