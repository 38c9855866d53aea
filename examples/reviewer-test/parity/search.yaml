- fact: env.SEARCH
  production: "on"
  lab: "off"
  reason: Trials run faster without it.
