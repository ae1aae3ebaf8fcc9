# Optional: executor starts Ollama and builds the image by itself. The controller always stays on the host.
#
#   docker compose up -d ollama        Ollama on the CPU
#   docker compose up -d ollama-gpu    Ollama on NVIDIA GPUs
#   docker compose build sandbox       the sandbox image, which executor then starts from

x-ollama: &ollama
  image: ollama/ollama:0.24.0
  # Ollama has no authentication, so only this machine may reach it.
  ports: ["127.0.0.1:11434:11434"]
  volumes: ["models:/root/.ollama"]
  environment:
    OLLAMA_NO_CLOUD: "1"
  restart: unless-stopped

services:
  ollama: *ollama

  ollama-gpu:
    <<: *ollama
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}

  sandbox:
    profiles: [build]
    image: executor-prebuilt:latest
    build:
      context: sandbox-image
      network: host
    network_mode: none

volumes:
  models:
