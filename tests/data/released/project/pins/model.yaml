# The gate's real model. After a change here, run `llamaship reference model`.
format_version: 1
repository: HuggingFaceTB/SmolLM2-135M-Instruct
revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
files:
  config.json: 8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a
  model.safetensors: 5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c
  tokenizer.json: 9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c
  tokenizer_config.json: 4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df
# llama.cpp's name for the way this tokeniser splits text.
pre_tokenizer: smollm
question: What is an apple?
answer_mentions: fruit
round_trips:
  - Grüße aus Köln, señor! Ça va très bien.
  - 林檎は果物です。사과는 과일입니다.
  - Яблоко — это фрукт. التفاح فاكهة
  - "🍎 👩‍🔬 costs 1,234.50 €\n\ttabs  and  spaces "
