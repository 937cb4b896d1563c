// Throws, collects and runs hot code for each line of its input. V8 walks its stack for all three.
function fail(depth) {
	return depth ? [depth].map(() => fail(depth - 1)) : JSON.parse("{bad");
}

function work() {
	let frames = 0, sum = 0;

	try {
		fail(2);
	} catch (error) {
		frames = error.stack.split("\n").filter((line) => line.includes("at fail ")).length;
	}
	const kept = Array.from({ length: 2000 }, (_, i) => ({ i }));
	globalThis.gc();
	for (const { i } of kept)
		sum += i;
	return frames === 3 && sum === 1999000 && /(a+)+b/.test("aaab") ? "ok" : `wrong: ${frames} ${sum}`;
}

if (process.argv[2] === "busy")
	setInterval(() => work() === "ok" || process.exit(1), 5).unref();
process.stdin.on("data", (lines) => {
	lines.toString().match(/\n/g)?.forEach(() => console.log(work()));
});
