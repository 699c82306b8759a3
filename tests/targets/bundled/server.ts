// Bundled and minified by the test. It spins after an await.
import { now, pause, serve } from '../protocol';
import { sumPrices } from './prices';

async function loadMenu(ms: number): Promise<object> {
  await pause(20);
  const start_ns: number = now();
  const total = sumPrices(start_ns + ms * 1e6); // guilty: caller
  return { start_ns, end_ns: now(), total };
}

serve({ menu: loadMenu });
