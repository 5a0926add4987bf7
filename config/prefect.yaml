# Deployments for a work pool whose workers have content-triage installed. No code is pulled.
#
#   prefect work-pool create triage --type process
#   TRIAGE_CONFIG=/etc/triage/triage.toml prefect deploy --prefect-file prefect.yaml --name triage
#   prefect worker start --pool triage
#
# Deploy `triage`, or else both `triage-train` and `triage-score`. TRIAGE_CONFIG must be absolute,
# because a run starts in a temporary folder.
name: triage
pull: []

definitions:
  shared: &shared
    parameters:
      config: "{{ $TRIAGE_CONFIG }}"
    work_pool:
      name: triage
      job_variables:
        env:
          DO_NOT_TRACK: "1"
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW

deployments:
  - <<: *shared
    name: triage
    entrypoint: triage.flows.pipeline.run
    schedules: [{ cron: "0 2 * * *", timezone: UTC }]
  - <<: *shared
    name: triage-train
    entrypoint: triage.flows.pipeline.train
    schedules: [{ cron: "0 1 * * *", timezone: UTC }]
  - <<: *shared
    name: triage-score
    entrypoint: triage.flows.pipeline.score
    schedules: [{ cron: "0 * * * *", timezone: UTC }]
