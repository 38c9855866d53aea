- fact: env.LOG_REGION
  production: eu
  lab: none
  reason: Trials keep their logs on the machine.
