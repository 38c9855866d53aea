- fact: env.LOG_REGION
  production: eu
  lab: none
  reason: The region only chooses where logs go.
