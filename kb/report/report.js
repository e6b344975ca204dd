// The report holds its own data.
const packed = new Blob([Uint8Array.from(atob($("data").textContent), (letter) => letter.charCodeAt(0))]);
homes = await new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).json();
showHome();
document.body.dataset.ready = "yes";
