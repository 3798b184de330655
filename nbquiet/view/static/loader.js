// Unpacks and runs the summary's script, which a notebook saves packed.

/** @param {string} element @param {string} base64 */
export async function load(element, base64) {
  if (customElements.get(element)) return;
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const script = document.createElement("script");
  script.textContent = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
  document.head.append(script);
}
