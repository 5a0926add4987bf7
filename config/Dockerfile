# In a clone, and then in the folder that has triage.toml:
#
#   docker build -f config/Dockerfile -t triage .
#   docker run --read-only --tmpfs /tmp --user "$(id -u)" -v "$PWD:/site" triage
#
# It runs `triage schedule`, or the command that follows the image's name.
FROM python:3.13-slim
COPY pyproject.toml README.md /source/
COPY triage /source/triage
COPY flows /source/flows
COPY config /source/config
RUN pip install --no-cache-dir '/source[s3,sql]' && rm -r /source
ENV PREFECT_HOME=/site/.prefect NUMBA_CACHE_DIR=/site/.cache MPLCONFIGDIR=/site/.cache
USER 65534
WORKDIR /site
STOPSIGNAL SIGINT
ENTRYPOINT ["triage"]
CMD ["schedule"]
