FROM python:3.11-slim

# SUMO's wheels link against these.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libatomic1 libexpat1 libgl1 libxext6 libxrender1 \
    && rm -rf /var/lib/apt/lists/*

# Hugging Face Spaces run as user 1000. OpenEnv's launchers look for /app/env/openenv.yaml.
RUN useradd --create-home --uid 1000 clearway && install -d -o clearway /app/env
USER clearway
WORKDIR /app/env
ENV PYTHONUSERBASE=/home/clearway/.local PATH=/home/clearway/.local/bin:$PATH

COPY --chown=clearway pyproject.toml constraints.txt openenv.yaml README.md LICENSE ./
COPY --chown=clearway src src
RUN pip install --user --no-cache-dir -c constraints.txt ".[serve,streets,train]"
# Compile the kernels into the image.
RUN for task in flight4d flight4d_busy basic_flow fair_easy street sector; do \
        clearway score $task --agent rule-based --agent ppo --seeds 1 || exit 1; \
    done

# OpenEnv's from_docker_image() maps this port and no other.
EXPOSE 8000
CMD ["clearway", "serve", "--host", "0.0.0.0", "--port", "8000"]
