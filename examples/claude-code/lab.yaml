# Check the name and the prices against the provider's list. The key is read from ANTHROPIC_API_KEY.
models:
  sonnet:
    api: anthropic
    name: claude-sonnet-4-5
    price: { input: 3, output: 15 }
budget: { month: 20 }
