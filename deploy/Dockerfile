# From the project's root: docker build -f deploy/Dockerfile -t shiftmon .
FROM python:3.11-slim-bookworm AS build
ARG EXTRAS=postgres,s3
WORKDIR /source
COPY pyproject.toml README.md ./
COPY shiftmon shiftmon
RUN python -m venv /opt/shiftmon && /opt/shiftmon/bin/pip install --no-cache-dir ".[${EXTRAS}]"

FROM python:3.11-slim-bookworm
# LightGBM's wheel links against the system's OpenMP.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin shiftmon \
    && install -d -o shiftmon -g shiftmon -m 0700 /var/lib/shiftmon
COPY --from=build /opt/shiftmon /opt/shiftmon
# Libraries keep caches under HOME, and the root file system may be read-only.
ENV PATH=/opt/shiftmon/bin:$PATH HOME=/tmp MLFLOW_DISABLE_TELEMETRY=true
USER 10001:10001
WORKDIR /var/lib/shiftmon
VOLUME /var/lib/shiftmon
EXPOSE 9465
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 9465); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["shiftmon"]
CMD ["run", "/etc/shiftmon/shiftmon.yaml"]
