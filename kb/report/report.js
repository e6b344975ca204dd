// The report holds its own data, as compressed JSON in Base64.
const bytes = Uint8Array.from(atob($("data").textContent), (letter) => letter.charCodeAt(0));
const json = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
homes = await new Response(json).json();
showHome();
document.body.dataset.ready = "yes";
