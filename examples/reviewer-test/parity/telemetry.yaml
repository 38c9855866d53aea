- fact: env.TELEMETRY
  production: "on"
  lab: "off"
  reason: Trials must not show in production's dashboards.
