FROM python:3.11-slim

# Hugging Face Spaces run as user 1000.
RUN useradd --create-home --uid 1000 clearway
USER clearway
WORKDIR /home/clearway
ENV PATH=/home/clearway/.local/bin:$PATH

COPY --chown=clearway pyproject.toml constraints.txt README.md LICENSE project/
COPY --chown=clearway src project/src
RUN pip install --user --no-cache-dir -c project/constraints.txt "./project[serve]"
# Compile the kernels into the image.
RUN for task in flight4d basic_flow fair_easy; do clearway score $task --seeds 1 || exit 1; done

EXPOSE 7860
CMD ["clearway", "serve", "--host", "0.0.0.0", "--port", "7860"]
