- fact: env.LOG_REGION
  reason: The region only chooses where logs go.
- fact: env.CACHE
  reason: Production caches answers, which only makes them faster.
