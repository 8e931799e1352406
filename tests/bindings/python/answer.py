"""Usage: answer.py [MODEL QUESTION]. Prints the answer, and then the files that are mapped."""

import sys
from pathlib import Path

import llama_cpp_py_sync
from llama_cpp_py_sync._cffi_bindings import get_lib

if sys.argv[1:]:
    path, question = sys.argv[1:]
    with llama_cpp_py_sync.Llama(path, n_ctx=256, n_threads=1, n_threads_batch=1) as model:
        # Its chat call reads the template's special tokens as plain text, and so gets no answer.
        prompt = f"Question: {question}\nAnswer:"
        text = model.generate(prompt, max_tokens=12, temperature=0, top_k=1, repeat_penalty=1)
    print(text.strip(), end="")
else:
    get_lib().llama_backend_init()
print("\n" + Path("/proc/self/maps").read_text())
