# An image that runs bisector:
#   docker build -t bisector .
#   docker run --rm -v "$PWD:/work" -v bisector-cache:/cache bisector run --workload feed_dict.py --good 1.5.0 --bad 1.7.0
#
# BASE is any Debian or Ubuntu image whose python3 is, or will be, 3.11 or later.
ARG BASE=python:3.12-slim
FROM ${BASE}

RUN if ! command -v git >/dev/null || ! python3 -c 'import ensurepip' 2>/dev/null; then \
        apt-get update \
        && apt-get install -y --no-install-recommends ca-certificates git $(python3 -c 'import ensurepip' 2>/dev/null || echo python3-venv) \
        && rm -rf /var/lib/apt/lists/*; \
    fi

# Wheels in wheelhouse/ are used first. With PIP_NO_INDEX=1 they are all that is used, and no network is needed.
ARG PIP_NO_INDEX=0
COPY . /source
RUN python3 -m venv /opt/bisector \
    && /opt/bisector/bin/pip install --no-cache-dir --find-links /source/wheelhouse /source \
    && rm -rf /source \
    && mkdir -m 1777 /cache

ENV BISECTOR_CACHE_DIR=/cache MPLCONFIGDIR=/cache/matplotlib LANG=C.UTF-8
WORKDIR /work
ENTRYPOINT ["/opt/bisector/bin/bisector"]
CMD ["--help"]
