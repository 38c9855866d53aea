# The key is read from ANTHROPIC_API_KEY, and the price from the lab's price list.
models:
  sonnet: { api: anthropic, name: claude-sonnet-5-5 }
budget: { month: 20 }
