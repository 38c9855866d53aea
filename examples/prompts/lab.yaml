# Any OpenAI-compatible server will do. Change the address and the name to yours.
models:
  local:
    api: openai
    url: http://127.0.0.1:8080/v1
    name: qwen3
    price: { input: 0, output: 0 }
    parameters: { temperature: 0, max_tokens: 200 }
