spec_version: 1
name: clearway
version: 0.3.0
type: space
runtime: fastapi
app: clearway.serve.asgi:app
port: 8000
validation:
  reward:
    # One step of a control task. Queues have no cap, so the floor is far below anything that an episode reaches.
    range: [-100000.0, 100.0]
    floor_margin: 0.1
  resources:
    cpu: 2.0
    memory_mb: 2048
    disk_mb: 10240
    episode_timeout_s: 900.0
  capabilities:
    verifier:
      kind: reward_channel
  types:
    tags: [traffic, control]
