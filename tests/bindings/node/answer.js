// Usage: node answer.js [MODEL QUESTION]. Prints the answer, and then the files that are mapped.
import {readFileSync} from "node:fs";
import {getLlama, LlamaChatSession} from "node-llama-cpp";

const [modelPath, question] = process.argv.slice(2);
const llama = await getLlama("lastBuild", {usePrebuiltBinaries: false, skipDownload: true});
if (modelPath) {
    const model = await llama.loadModel({modelPath});
    const context = await model.createContext({contextSize: 256, threads: 1});
    const session = new LlamaChatSession({contextSequence: context.getSequence()});
    process.stdout.write(await session.prompt(question, {maxTokens: 12, temperature: 0}));
}
console.log("\n" + readFileSync("/proc/self/maps", "utf8"));
await llama.dispose();
