# From the checkout's root: docker build -f deploy/Dockerfile -t streamnb .

# The full image has compilers, for platforms where a dependency has no wheel.
FROM python:3.15-trixie AS build
COPY . /source
RUN python -m venv /opt/streamnb && /opt/streamnb/bin/pip install --no-cache-dir /source

FROM python:3.15-slim-trixie
RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin streamnb \
    && install -d -o streamnb -g streamnb /var/cache/streamnb
COPY --from=build /opt/streamnb /opt/streamnb
COPY deploy/require-redis.sh /opt/streamnb/bin/require-redis

ENV PATH=/opt/streamnb/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/streamnb \
    STREAMNB_HTTP=0.0.0.0:9464
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
EXPOSE 9464

# The first start compiles the model's inner loops for this CPU.
HEALTHCHECK --interval=15s --timeout=10s --start-period=5m \
    CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:9464/readyz')"]
ENTRYPOINT ["sh", "/opt/streamnb/bin/require-redis", "streamnb"]
CMD ["run"]
