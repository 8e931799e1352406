// Usage: answer [MODEL QUESTION]. Prints the answer, and then the files that are mapped.
// With the one argument "layouts", prints yzma's idea of llama.cpp's structs.
package main

import (
	"fmt"
	"log"
	"os"
	"reflect"

	"github.com/hybridgroup/yzma/pkg/llama"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func answer(path string, question string) {
	model, err := llama.ModelLoadFromFile(path, llama.ModelDefaultParams())
	check(err)
	params := llama.ContextDefaultParams()
	params.NCtx = 256
	params.NThreads = 1
	params.NThreadsBatch = 1
	context, err := llama.InitFromModel(model, params)
	check(err)

	buffer := make([]byte, 1024)
	chat := []llama.ChatMessage{llama.NewChatMessage("user", question)}
	length := llama.ChatApplyTemplate(llama.ModelChatTemplate(model, ""), chat, true, buffer)
	vocab := llama.ModelGetVocab(model)
	tokens := llama.Tokenize(vocab, string(buffer[:length]), true, true)
	sampler := llama.SamplerInitGreedy()
	for range 12 {
		_, err := llama.Decode(context, llama.BatchGetOne(tokens))
		check(err)
		token := llama.SamplerSample(sampler, context, -1)
		fmt.Print(string(buffer[:llama.TokenToPiece(vocab, token, buffer, 0, false)]))
		tokens = []llama.Token{token}
	}
}

func printLayout(name string, value any) {
	layout := reflect.TypeOf(value)
	for field := range layout.Fields() {
		fmt.Println(name, field.Name, field.Offset, field.Type.Size())
	}
}

func main() {
	if len(os.Args) == 2 && os.Args[1] == "layouts" {
		printLayout("llama_model_params", llama.ModelParams{})
		printLayout("llama_context_params", llama.ContextParams{})
		return
	}
	// An empty path means YZMA_LIB.
	check(llama.Load(""))
	check(llama.Init())
	if len(os.Args) == 3 {
		answer(os.Args[1], os.Args[2])
	}
	maps, err := os.ReadFile("/proc/self/maps")
	check(err)
	fmt.Printf("\n%s", maps)
}
