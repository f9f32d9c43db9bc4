// Files on their way to and from the server, and kept through a reload. They are too large to go in the tab's state.

import { element } from "../common.js";
import { recall, remember } from "../state.js";

const MOST_KEPT = 1.4e6;  // characters under each of the three names, once packed. A browser has room for about 5 million
const held = new Map();

function toBase64(blob) {
  return new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result.split(",")[1] ?? ""), onerror: () => reject(reader.error) });
    reader.readAsDataURL(blob);
  });
}

export const fromBase64 = (name, content) => new File([Uint8Array.from(atob(content), (character) => character.charCodeAt(0))], name);
export const forServer = (files) => Promise.all(files.map(async (file) => ({ name: file.name, content: await toBase64(file) })));
const through = (file, stream) => new Response(file.stream().pipeThrough(stream)).blob();

/** A copy in memory, which stays as it is if the file on the disk changes. */
export async function copyOf(file) {
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Error(`${file.name} could not be read; it may be a folder`);
  });
  return new File([bytes], file.name);
}

/** Files for which the browser has no room last only until a reload. */
export async function keepFiles(name, files) {
  const packed = await Promise.all(files.map(async (file) => [file.name, await toBase64(await through(file, new CompressionStream("gzip")))]));
  held.set(name, files);
  remember(`study ${name}`, null);
  try {
    if (JSON.stringify(packed).length <= MOST_KEPT) remember(`study ${name}`, packed);
  } catch (error) {
    if (error.name !== "QuotaExceededError") throw error;
  }
}

/** Null if they were not kept. */
export async function keptFiles(name) {
  const packed = !held.has(name) && recall(`study ${name}`);
  if (!packed) return held.get(name) ?? null;
  return Promise.all(packed.map(async ([own, content]) => new File([await through(fromBase64(own, content), new DecompressionStream("gzip"))], own)));
}

export function download(file) {
  const href = URL.createObjectURL(new Blob([file], { type: "application/octet-stream" }));
  element("a", { download: file.name, href }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60e3);
}
