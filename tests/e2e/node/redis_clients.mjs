// Reads through the Node clients with their default settings, and prints what they got.
import Redis from "ioredis";
import { createClient } from "redis";

const url = process.argv[2];
const official = await createClient({ url, name: "official" }).connect();
const io = new Redis(url, { connectionName: "io" });
console.log(JSON.stringify([
  [await official.mGet(["a", "absent"]), await official.multi().get("a").exists("absent").exec()],
  [await io.mget("a", "absent"), (await io.multi().get("a").exists("absent").exec()).map(([, value]) => value)],
]));
await Promise.all([official.close(), io.quit()]);
