# The protocols here are reviewed and never run, so these models need not exist.
models:
  small: { api: openai, url: "http://127.0.0.1:8080/v1", name: small, price: { input: 0, output: 0 } }
  large: { api: openai, url: "http://127.0.0.1:8080/v1", name: large, price: { input: 0, output: 0 } }
