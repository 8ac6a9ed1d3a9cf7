# Any image with Python 3.11 to 3.13 and its venv module will do.
ARG BASE=python:3.13.11-slim-trixie

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PATH=/opt/separatrix/bin:$PATH
WORKDIR /source
COPY pyproject.toml README.md requirements.lock ./
COPY service service
# The versions are pinned in the lock file.
# hadolint ignore=DL3013
RUN python3 -m venv /opt/separatrix \
    && pip install --constraint requirements.lock dumb-init ".[postgres,dask]" \
    && pip uninstall --yes pip setuptools
# Compile for each family of processors, so that no container has to.
RUN if [ "$(uname -m)" = x86_64 ]; then set -- x86-64-v2 x86-64-v3 x86-64-v4; else set -- generic; fi \
    && for target; do \
        SEPARATRIX_PORTABLE_CODE=true NUMBA_CPU_NAME="$target" python -c "import separatrix.api.app" || exit; \
    done

FROM ${BASE}
COPY --from=build /opt/separatrix /opt/separatrix
# Group 0 is for platforms that choose the user's ID themselves.
RUN useradd --uid 10001 --gid 0 --home-dir /data --no-create-home --no-log-init separatrix \
    && install --directory --owner 10001 --group 0 --mode 0770 /data
ENV PATH=/opt/separatrix/bin:$PATH \
    HOME=/data \
    PYTHONSAFEPATH=1 \
    OPENBLAS_NUM_THREADS=1 \
    SEPARATRIX_PORTABLE_CODE=true \
    SEPARATRIX_HOST=0.0.0.0 \
    SEPARATRIX_DATABASE_URL=sqlite:////data/models.db
USER 10001:0
# Where /tmp is read-only, Python and SQLite put their temporary files in the working folder.
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=10s \
    CMD ["python", "-S", "-c", "import http.client as h, os; ports = [os.getenv('SEPARATRIX_PORT', ''), os.getenv('PORT', ''), '8000']; c = h.HTTPConnection('127.0.0.1', int(next(filter(str.isdecimal, ports)))); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
# Only the server gets a stop signal. It drains, and then stops its own workers.
ENTRYPOINT ["dumb-init", "--single-child", "--"]
CMD ["separatrix", "serve"]
